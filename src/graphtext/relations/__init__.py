"""Links and columns: graphs over a corpus's rows, which add to what their texts say.

Each graph gives a row two *views* of every class: what the related rows' texts suggest, and what
their labels are. Held-out rows decide how much each view counts. docs/links.md has the method.
"""
