"""Tables as the bytes of other programs' files."""

import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def workbook(corner=(1, 1), hidden=(), **pages):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, table in pages.items():
        page = book.create_sheet(name)
        page.sheet_state = "hidden" if name in hidden else "visible"
        for row, cells in enumerate(table, corner[0]):
            for column, cell in enumerate(cells, corner[1]):
                page.cell(row, column, cell)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def parquet(table):
    pq.write_table(pa.table(table), saved := io.BytesIO())
    return saved.getvalue()
