"""Walking graphs through their function calls, and drawing them."""
