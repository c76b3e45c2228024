"""Links and columns: graphs over a corpus's rows, which add to what their texts say.

Each graph gives a row some *views* of every class, such as what the related rows' labels are.
Held-out rows decide how much each view counts. docs/links.md has the method.
"""
