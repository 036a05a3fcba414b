"""What people write and print on documents."""

from random import Random

from inkgrad.reader.alphabet import DIGITS, HALF

FORMATS = {
    "digit": 17,
    "short": 20,
    "long": 13,
    "decimal": 22,
    "amount": 8,
    "date": 11,
    "half": 6,
    "joined": 7,
    "time": 3,
    "year": 3,
}
UNITS = ("kg", "gm", "ml", "cm", "km", "m", "mm", "pcs", "pm", "am", "AM", "PM", "h", "%", "ft", "nos", "€", "min")
PREFIXES = ("Rs", "Rs.", "$", "£", "€", "No.", "#", "=", "=", "x", "@", "R$", "Rp")
PRINTED_SIGNS = ("₹", "₹", "$", "$", "£", "€", "¥", "Rs.", "No.", "№", "#", ":", "=")


def any_format(random: Random) -> str:
    return random.choices(list(FORMATS), list(FORMATS.values()))[0]


def number_text(random: Random, form: str) -> str:
    """A number in one of the FORMATS. A closing `=` stands for any flourish after an amount."""

    def digits(*lengths: int) -> str:
        return "".join(random.choices(DIGITS + "1", k=random.choice(lengths)))

    match form:
        case "digit":
            return digits(1)
        case "pair":
            return digits(2)
        case "short":
            text = digits(2, 2, 3)
        case "long":
            text = digits(4, 4, 5, 5, 6, 7, 8, 10)
            if random.random() < 0.15:
                text = text[:-3] + random.choice(DIGITS + "11") * 3
        case "decimal":
            whole = digits(1, 1, 2, 2, 3) if random.random() < 0.83 else ""
            text = whole + random.choice("...," if whole else ".") + digits(1, 1, 1, 2, 2, 2, 2, 3, 3, 4)
        case "amount":
            text = digits(1, 2, 3) + random.choice(["", "", ",", "."]) + random.choice(["000", "500", digits(2) + "0"])
            text = random.choice([text, digits(1, 2, 3) + random.choice(["0", "00"])])
            if random.random() < 0.3:
                text = digits(1, 2, 3) + random.choice(["", ",", "."]) + digits(3)
            elif random.random() < 0.1:
                text = digits(1, 2) + random.choice([",00,000", f",{digits(2)},000", "000000", f",{digits(3)}.50"])
            return text + random.choice(["", "", "", "/-", "/-", ".00", ".-", "-", "=", ".=", "/="])
        case "date":
            day, month = (f"{random.randint(1, most):0{random.randint(1, 2)}}" for most in (31, 12))
            year = random.choice(["", "", "19", "20", "20"]) + random.choice([digits(2), str(random.randint(10, 35))])
            parts = random.choice([(day, month, year), (day, month, year), (month, day, year), (year, month, day)])
            return random.choice("///-.").join(parts)
        case "year":
            first = random.choice([random.randint(1700, 2000), random.randint(2000, 2040)])
            return str(first) + random.choice(["", "", "", "", f"-{first + random.randint(1, 40)}"])
        case "half":
            return digits(0, 1, 1, 1, 1, 2) + HALF
        case "time":
            return f"{random.randrange(24):0{random.randint(1, 2)}}:{random.randrange(60):02}"
        case _:
            mark = random.choice("//-")
            text = mark.join(digits(1, 2, 2, 3, 4) for _ in range(random.choice([2, 2, 2, 3])))
            return text[:-3] + HALF if text.endswith("1/2") and text.count(mark) == 1 else text
    sign = random.choices(["", "-", "+"], [92, 5, 3])[0]
    return sign + text + random.choices(["", ".", ",", "-"], [94, 3, 1, 2])[0]


def code_text(random: Random) -> str:
    """Letters and digits that make no number, as `S5` or `2nd`."""
    if random.random() < 0.4:
        return random.choice(["1st", "2nd", "3rd", f"{random.randint(4, 29)}th"])
    if random.random() < 0.45:  # initials, or an abbreviation
        return "".join(
            random.sample(
                [*random.choices("ABCDEGILNOPRST", k=random.randint(1, 2)), random.choice("ACDEFHKMNPRTUV")], 2
            )
        ) + random.choice(["", "", "S", "T", "E", "."])
    return random.choice("ABCDEFHKMNPQRSSTUVWX") + str(random.randint(1, random.choice([9, 9, 99])))


def printed_number(random: Random) -> str:
    form = random.choice(["digit", "digit", "short", "short", "long", any_format(random)])
    return number_text(random, form).replace(HALF, "1").rstrip("=") + random.choices(["", ".", ")"], [8, 1, 1])[0]
