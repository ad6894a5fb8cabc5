"""The script that a language is written in."""

_NAMES = {
    "Arab": "Arabic",
    "Armn": "Armenian",
    "Beng": "Bengali",
    "Cyrl": "Cyrillic",
    "Deva": "Devanagari",
    "Ethi": "Ethiopic",
    "Geor": "Georgian",
    "Grek": "Greek",
    "Gujr": "Gujarati",
    "Guru": "Gurmukhi",
    "Hebr": "Hebrew",
    "Khmr": "Khmer",
    "Knda": "Kannada",
    "Kore": "Hangul",
    "Laoo": "Lao",
    "Latn": "accented Latin",
    "Mlym": "Malayalam",
    "Mymr": "Myanmar",
    "Orya": "Odia",
    "Sinh": "Sinhala",
    "Taml": "Tamil",
    "Telu": "Telugu",
    "Thaa": "Thaana",
    "Tibt": "Tibetan",
}


def script_of(lang: str) -> str:
    """Its ISO 15924 code. A language that is not known counts as Latin."""
    import langcodes

    return str(langcodes.Language.get(lang).maximize().script)


def script_name(lang: str) -> str:
    return "Vietnamese" if lang == "vi" else _NAMES.get(script_of(lang), script_of(lang))


def tesseract_pack(lang: str) -> str:
    """Tesseract names its language packs by ISO 639-2 codes."""
    import langcodes

    try:
        return langcodes.Language.get(lang).to_alpha3()
    except LookupError:
        return lang
