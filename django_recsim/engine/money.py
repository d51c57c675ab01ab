"""Amounts of money as whole numbers, since SQLite would store and add decimals as floats."""

from decimal import Context, Decimal, InvalidOperation

# No currency has more decimal places.
PLACES = 4
# It leaves room to add up nearly a million such amounts in a 64-bit column.
MAX_AMOUNT = 1_000_000_000

# The host may have set its own precision and traps.
_CONTEXT = Context(prec=28)
_UNIT = Decimal(f"1e-{PLACES}")


def to_units(amount: object) -> int:
    """Return an amount in ten-thousandths, rounded. A float counts as it is printed.

    Raise TypeError or ValueError if it is no amount of money.
    """
    if isinstance(amount, bool) or not isinstance(amount, Decimal | int | float | str):
        raise TypeError(f"value must be a Decimal, a number or text, not {type(amount).__name__}.")
    try:
        exact = Decimal(amount if isinstance(amount, int) else str(amount))
    except InvalidOperation:
        exact = Decimal("NaN")
    if not (exact.is_finite() and 0 <= exact <= MAX_AMOUNT):
        raise ValueError(f"value must be a number from 0 to {MAX_AMOUNT:,}, such as '9.99'.")
    return int(exact.quantize(_UNIT, context=_CONTEXT).scaleb(PLACES, _CONTEXT))


def to_decimal(units: int) -> Decimal:
    """Return the amount with two decimal places, or with more if it needs them."""
    whole, part = divmod(int(units), 10**PLACES)
    digits = f"{part:0{PLACES}}".rstrip("0")
    return Decimal(f"{whole}.{digits:0<2}")


def split(units: int, count: int) -> list[int]:
    """Return `count` shares that are as even as can be, and add up to `units`."""
    share, rest = divmod(units, count)
    return [share + 1] * rest + [share] * (count - rest)
