# Shared by the scripts that build the C in a copy of the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
    echo "$(basename "$0"): $*" >&2
    exit 1
}

# Copy the checkout, less what was built in it, to the folder $1, and stay there.
enter_copy() {
    rm -rf "$1" && mkdir -p "$1"
    # Status 1 says that a folder changed meanwhile, as it does when other tests are running.
    { tar -C "$root" -c --exclude='*.so' --exclude=__pycache__ --exclude='./.*cache' \
        --exclude=./.git --exclude='./.venv*' --exclude=./build --exclude=./dist \
        --exclude=./site --exclude='./*.egg-info' . || (($? == 1)); } | tar -C "$1" -x
    cd "$1"
}
