"""Describes tables of figures as serializers, for the API's schema."""

from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from rest_framework import serializers

from django_recsim.api.fields import IsoDateTimeField, Serializer
from django_recsim.reports.tables import Table, Tables

_FIELDS: Mapping[type, Any] = {
    str: serializers.CharField,
    bool: serializers.BooleanField,
    int: serializers.IntegerField,
    float: serializers.FloatField,
    Decimal: serializers.CharField,  # As text, an amount of money stays exact.
    date: serializers.DateField,
    datetime: IsoDateTimeField,
}


def tables_field(tables: Tables[Any]) -> Serializer:
    """Return a field for what `tables.rows` returns: a list of rows under each table's name."""
    return _serializer({name: _rows_field(table) for name, table in tables.items()})()


def _rows_field(table: Table[Any]) -> Serializer:
    row = _serializer(
        {name: _FIELDS[kind](allow_null=True) for name, kind in table.columns.items()}
    )
    return row(many=True, help_text=table.get_rows.__doc__)


def _serializer(fields: dict[str, Any]) -> type[Serializer]:
    return type("Generated", (Serializer,), fields)
