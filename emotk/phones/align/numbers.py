"""Text normalisation: the ways in which English speakers read numbers and dates aloud."""

import re

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen"),
    *("eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth"}
_ORDINALS |= {"eight": "eighth", "nine": "ninth", "twelve": "twelfth"}
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_MAX_DIGITS = 12


def _cardinal(number: int, joiner: str = " ") -> str:
    for size, name in _SCALES.items():
        if number >= size:
            count, rest = divmod(number, size)
            said = f"{_cardinal(count, joiner)} {name}"
            if rest:
                said += (joiner if rest < 100 else " ") + _cardinal(rest, joiner)
            return said
    if number < 20:
        return _SMALL[number]
    return _TENS[number // 10 - 2] + (f" {_SMALL[number % 10]}" if number % 10 else "")


def _ordinal(number: int) -> str:
    *head, last = _cardinal(number).split()
    return " ".join([*head, _ORDINALS.get(last, re.sub("y$", "ie", last) + "th")])


def _two_digits(number: int) -> str:
    """The end of a year or a time: "oh five", "fifteen"."""
    return f"oh {_cardinal(number)}" if number < 10 else _cardinal(number)


def _one_by_one(digits: str) -> list[str]:
    said = " ".join(_SMALL[int(digit)] for digit in digits)
    return [said, said.replace("zero", "oh")]


def _whole(digits: str) -> list[str]:
    if len(digits) > _MAX_DIGITS:
        return _one_by_one(digits)
    number = int(digits)
    readings = [_cardinal(number), _cardinal(number, " and "), *_one_by_one(digits)]
    if 100 < number < 10000:
        # As years and room numbers are read: nineteen oh five.
        hundreds, rest = divmod(number, 100)
        readings.append(f"{_cardinal(hundreds)} {_two_digits(rest) if rest else 'hundred'}")
    return readings


def _date(first: str, second: str, third: str) -> list[str]:
    """Both 3/4 and 4/3 are offered, and the audio decides."""
    if len(first) == 4:
        first, second, third = second, third, first
    days = [
        form.format(day=_ordinal(day), month=MONTHS[month - 1])
        for month, day in ((int(first), int(second)), (int(second), int(first)))
        if 1 <= month <= 12 and 1 <= day <= 31
        for form in ("{month} {day}", "the {day} of {month}")
    ]
    years = dict.fromkeys([_cardinal(int(third)), _whole(third)[-1]])
    return [f"{day} {year}" for day in days for year in years]


def _readings(text: str, beside_month: bool) -> list[str]:
    if match := re.fullmatch(r"(\d{4}|\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d?)", text):
        return _date(match[1], match[3], match[4])
    if match := re.fullmatch(r"(\d\d?):(\d\d)", text):
        hour, minute = _cardinal(int(match[1])), int(match[2])
        return [f"{hour} {_two_digits(minute)}"] if minute else [hour, f"{hour} o'clock"]
    if match := re.fullmatch(r"(\d{1,12})(st|nd|rd|th)", text):
        return [_ordinal(int(match[1]))]
    if match := re.fullmatch(r"(\d{1,12})\.(\d+)", text):
        return [f"{_cardinal(int(match[1]))} point {each}" for each in _one_by_one(match[2])]
    if re.fullmatch(r"\d+|\d{1,3}(,\d{3})+", text):
        digits = text.replace(",", "")
        return _whole(digits) + ([_ordinal(int(digits))] if beside_month and not text[2:] else [])
    return []


def number_readings(text: str, *, beside_month: bool = False) -> list[str]:
    """Each likely way to say `text`, in words; none if it is not a number, time or date."""
    if text.startswith("$"):
        amounts = dict.fromkeys(_readings(text[1:], False))
        return ["one dollar" if each == "one" else f"{each} dollars" for each in amounts]
    if text.endswith("%"):
        return [f"{each} percent" for each in dict.fromkeys(_readings(text[:-1], False))]
    return list(dict.fromkeys(_readings(text, beside_month)))
