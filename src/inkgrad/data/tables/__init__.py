"""Tables: `sheet` finds the header and the rows of any, and `columns` says which are inputs and labels."""
