"""Conversion of an Excel workbook to CSV, so that the rules of text tables apply to it."""

import csv
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from gpucd._backend.memory import check_host_memory
from gpucd._utils.errors import InputError

_MIN_ROUNDED_INTEGER = 10**15  # Excel keeps 15 digits


def is_workbook(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04") and b"xl/workbook.xml" in data


def convert_workbook(data: bytes) -> bytes:
    import pandas as pd

    try:
        check_host_memory(sum(member.file_size for member in ZipFile(BytesIO(data)).infolist()), "the sheets")
        sheets = pd.read_excel(
            BytesIO(data), sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except ImportError:
        remedy = "Run pip install 'gpucd[excel]', or save the sheet as CSV."
        raise InputError("reading .xlsx needs openpyxl.", remedy=remedy) from None
    except MemoryError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl raise unrelated types
        raise InputError(f"the workbook is truncated or corrupt ({error}).") from None
    names = [name for name, sheet in sheets.items() if sheet.size]
    if len(names) != 1:
        raise InputError(f"one sheet must have data; got {names}.", remedy="Save that sheet as its own file.")
    sheet = sheets[names[0]].map(_mark_rounded_integer)
    return sheet.to_csv(header=False, index=False, quoting=csv.QUOTE_NONNUMERIC).encode()


def _mark_rounded_integer(value: Any) -> Any:
    return f"{value:.14E}" if isinstance(value, int) and abs(value) >= _MIN_ROUNDED_INTEGER else value
