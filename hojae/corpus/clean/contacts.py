"""Masking e-mail addresses, phone numbers and resident-registration numbers, and no price or date."""

import pyarrow as pa

from hojae.corpus.clean.rules import Rule, rewrite, within

# RE2 cannot look around, so a rule takes what stands before and after a number, and puts it back.
_BEFORE, _AFTER = r"(^|[^0-9０-９A-Za-z.]|\D\.)", r"($|[^0-9０-９A-Za-z])"
_DIGIT, _ZERO, _DASH = "[0-9０-９]", "[0０]", "[-–‐―−－ㅡ]"
_GAP = rf"(?:\) ?| ?(?:{_DASH}|[.· ]) ?)"
_COUNTRY = rf"(?:\(?\+82\)?{_GAP}?\(?0?|82{_DASH})"
_AREA = r"(?:[1１][016789０]|[2２]|[3-6][1-5]|[78]0|50\d?)"
_BIRTH_DATE = r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_NO_UNIT = r"($|[^ 원달개\w]| [^원달A-Z]| ?원[가-힣])"

_EMAIL = Rule("@", r"\w[\w.%+-]*@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}", "[EMAIL]")
_NUMBERS = (
    # 900101-1234567, and 9001011234567 unless it is a sum of money
    Rule(r"\d{6}", rf"{_BEFORE}{_BIRTH_DATE} ?{_DASH} ?[1-8](?:\d{{6}}|\*{{6}}){_AFTER}", r"\1[RRN]\2"),
    Rule(r"\d{6} ?\d{7}", rf"{_BEFORE}{_BIRTH_DATE} ?[1-4]\d{{6}}{_NO_UNIT}", r"\1[RRN]\2"),
    # 02-123-4567, (02) 123-4567, +82 10 1234 5678, 01012345678
    Rule(
        f"{_DIGIT}{{4}}",
        rf"{_BEFORE}(?:{_COUNTRY}|\(?{_ZERO}){_AREA}{_GAP}?{_DIGIT}{{3,4}}{_GAP}?{_DIGIT}{{4}}{_AFTER}",
        r"\1[PHONE]\2",
    ),
    # Without a word that says so, 1588-1700 may be a range of prices.
    Rule(r"-\d{4}", r"((?:전화|문의|센터|상담|연락|번호|☎|(?i:tel))[^\d\n]{0,6})1[568]\d\d-\d{4}\b", r"\1[PHONE]"),
)
_MAY_HAVE_NUMBERS = rf"\d{{6}}|{_DIGIT}{{3}}[^\n가-힣\d]{{1,3}}{_DIGIT}{{4}}|[０-９]{{6}}"


def mask_contacts(texts: pa.Array) -> pa.Array:
    # Twice, for the second of two numbers that one character parts.
    return within(rewrite(texts, [_EMAIL]), _MAY_HAVE_NUMBERS, lambda some: rewrite(some, 2 * _NUMBERS))
