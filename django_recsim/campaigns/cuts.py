"""How much of a ranked list to keep."""

import math
import re
from fractions import Fraction
from typing import NamedTuple

from django.utils.translation import gettext as _

MOST_PER_READER = 100


class Top(NamedTuple):
    """A count of readers, or a percentage of them."""

    amount: Fraction = Fraction(100)
    is_percentage: bool = True

    @classmethod
    def parse(cls, text: str) -> "Top":
        if share := re.fullmatch(r"\s*(\d{1,3}(?:[.,]\d{1,6})?)\s*%\s*", text):
            if 0 < (amount := Fraction(share[1].replace(",", "."))) <= 100:
                return cls(amount)
        elif re.fullmatch(r"\s*\d{1,12}\s*", text) and int(text):
            return cls(Fraction(int(text)), is_percentage=False)
        message = _("Write a count such as 500, or a share up to 100%% such as 10%%, not “%s”.")
        raise ValueError(message % text)

    def of(self, readers: int) -> int:
        return math.ceil(self.amount * readers / 100 if self.is_percentage else self.amount)
