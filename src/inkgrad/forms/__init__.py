"""Forms and tables: from a pile of pages to a spreadsheet.

A form's page goes through `align` (lay it over the form's picture), `stencil` (lift its writing off the print),
`ownership` (give each mark its field), `entries` (read it) and `checks`; `template` and `reader` join those steps.
A table goes through `levelling`, `rules`, `lattice`, `columns`, `edges` and `cells`, joined by `tables`.
`output` and `workbook` write both.
"""

from inkgrad.forms.field import Field
from inkgrad.forms.form import Form, FormError
from inkgrad.forms.output import (
    write_readings_xlsx,
    write_sheets_csv,
    write_sheets_text,
    write_sheets_xlsx,
    write_tables_csv,
    write_tables_text,
    write_tables_xlsx,
)
from inkgrad.forms.proposals import propose_fields
from inkgrad.forms.reader import FormReader
from inkgrad.forms.results import FLAG_MEANINGS, Entry, Sheet, TableNumber, TableReading, grids
from inkgrad.forms.review import Attendance, flag_checks, flag_rosters
from inkgrad.forms.tables import TableReader

__all__ = [
    "FLAG_MEANINGS",
    "Attendance",
    "Entry",
    "Field",
    "Form",
    "FormError",
    "FormReader",
    "Sheet",
    "TableNumber",
    "TableReader",
    "TableReading",
    "flag_checks",
    "flag_rosters",
    "grids",
    "propose_fields",
    "write_readings_xlsx",
    "write_sheets_csv",
    "write_sheets_text",
    "write_sheets_xlsx",
    "write_tables_csv",
    "write_tables_text",
    "write_tables_xlsx",
]
