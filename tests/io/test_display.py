from xml.etree import ElementTree

from tfmsgs.io._display import html_table


def test_a_table_is_short_and_its_text_stays_text():
    rows = ((f"<script>{n}\u202e", "x" * 1000) for n in range(1000))
    table = ElementTree.fromstring(html_table("a & b", ["name", "value"], rows, 1000))
    cells = [[cell.text for cell in row] for row in table.iter("tr")]
    assert table.find("caption").text == "a & b"
    assert cells[1] == ["<script>0\\u202e", "x" * 117 + "..."]
    assert (len(cells), cells[-1]) == (22, ["and 980 more"])
