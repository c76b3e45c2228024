"""`graphtext reproduce`: the papers' tables, as tracked runs."""
