"""HTML, Markdown, wikitext and code, taken out of tidy text.

Table cells hold any of them unannounced, so the rules must leave plain Korean alone: <미스터 존스> is a title, 김**씨 a
hidden name, and #비트코인 a hashtag.
"""

import html
import re

import pyarrow as pa

from hojae.corpus.clean.rules import Rule, each, rewrite, tidied, within

_BLOCK_TAGS = (
    "address|article|aside|blockquote|body|br|center|dd|details|div|dl|dt|figcaption|figure|footer|h[1-6]|head|header|"
    "hr|html|li|main|nav|ol|p|section|summary|table|tbody|thead|title|tr|ul"
)
_INLINE_TAGS = "a|abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|nowiki|s|small|span|strike|strong|sub|sup|tt|u"
_VALUES = r"\s+[\w:-]+(?:\s+[\w:-]+)*\s*=[^<>]*"  # which RSI<a 구간에서 MACD=0 => 매수 has not
_ATTRIBUTES = rf"(?:{_VALUES})?\s*/?>"
_UNREAD = ("script", "style", "pre", "svg", "ref", "math", "gallery", "syntaxhighlight", "source", "timeline")
_HTML = (
    Rule("-->", r"(?s)<!--.*?-->"),
    Rule("<!", r"(?i)<!doctype[^<>]*>"),
    Rule("<ref", r"<ref(?:erences)?\b[^<>]*/>"),
    *(Rule(f"(?i)</{tag}>", rf"(?is)<{tag}\b[^<>]*>.*?</{tag}>") for tag in _UNREAD),
    Rule("<", rf"</?(?i:{_BLOCK_TAGS}){_ATTRIBUTES}", "\n"),
    Rule("</[A-Z]", r"<[A-Z]\w*>"),  # MDX's components
    Rule("<t", rf"</?t[dh]{_ATTRIBUTES}", " "),
    Rule("<", rf"</?(?:{_INLINE_TAGS}){_ATTRIBUTES}|</[A-Za-z][\w:]*>|<[A-Za-z][\w:]*(?:{_VALUES}|\s*/)>"),
)

_EMPHASIS = (Rule("</", r"</?(?:b|em|strong)>"),)  # which search APIs put around a match, and then escape

# A fence that is never closed ends at the first line with Hangul.
_FENCED = (
    Rule("```", r"(?ms)^[>\d.*\- ]*```[^`\n]*\n.*?```+$"),
    Rule("```", r"(?m)^[>\d.*\- ]*```[^`\n]*(?:\n[^가-힣\n]*$)*"),
)
_TARGET = r"\((?:[^()\n]|\([^()\n]*\))*\)"
_FIELD = r"[a-z][\w-]*:.*\n(?:- .*\n)*"
_MARKDOWN = (
    # Front matter, of which only the title stays.
    Rule(
        "---\n",
        rf"\A([^\n]*\n)?---\n(?:{_FIELD})*?title: [\"']?(.*?)[\"']?\n(?:{_FIELD}|[-#].*\n)*?---(\n|\z)",
        r"\1\2\3",
    ),
    Rule("---\n", rf"\A([^\n]*\n)?---\n(?:{_FIELD})(?:{_FIELD}|[-#].*\n)*?---(?:\n|\z)", r"\1"),
    Rule("~~~", r"(?ms)^~~~[a-z]*\n.*?^~~~$"),
    Rule(r"\$\$", r"(?ms)^\$\$.*?\$\$$"),
    Rule(r"!\[", rf"!\[[^\]\n]*\]{_TARGET}"),
    # A target is a URL or a path, which those of [속보](서울), [BTC](5.2%) and [업비트](BTC/KRW) are not.
    Rule(
        r"\]\(",
        r"\[((?:[^\[\]\n]|\[[^\[\]\n]*\])*)\]\(<?(?:[./#]|[\w.%-]*[a-z][\w%-]*[/#.:])(?:[^()\n]|\([^()\n]*\))*\)",
        r"\1",
    ),
    Rule(r"\]\(", r"\]\((?:https?:|[./#])[^()\s]*\)"),
    Rule(r"\]:|\[\^", r"(?m)^\[[^\]\n]+\]: ?(?:https?:|[./#])\S*.*$|\[\^[^\]\n]+\]:?"),
    # Three rules, since as alternatives an opening that is never closed would be read to its end at every match.
    Rule(r"\{#", r"\{#[^{}\n]*\}"),
    Rule(r"%\}", r"\{%.*?%\}"),
    Rule(r"\*/\}", r"\{/\*.*?\*/\}"),
    Rule(
        "(?m)^[-#>*+:=_━─]",
        r"(?m)^(?:[-=*_━─ ]{3,}$|:::.*$|(?:> )*(?:#{1,6} |>$)|(?:> )+|[*+-] (?:\[[ x]\] )?([^\d\n]))",
        r"\1",
    ),
    Rule(r"(?m)^\|", r"(?m)^\|[-:| ]*$|^\| ?| ?\|$"),
    Rule(r"\*\*", r"(?m)(^|[^가-힣*\w])\*\*\*?([^*\s](?:[^*\n]*[^*\s])?)\*\*\*?", r"\1\2"),
    Rule(r"\*", r"(?m)(^| )\*([^*\s](?:[^*\n]*[^*\s])?)\*", r"\1\2"),
    Rule("`", r"`+([^`\n가-힣]+)`+", r"\1"),  # around Hangul, newspapers use backticks as quotation marks
    Rule(r"\\", r"\\([\[\]()*_`#<>|~.!$&+-])", r"\1"),
)
_MAY_BE_MARKDOWN = r"(?m)^[-#>*+:=_━─|~$]|[`*\\{]|\][(:]|\[\^"

_CODE = (
    Rule("(?m)[{};]$", r"(?m)^[^가-힣\n]*(?:[{}]|[^a-z\n];|[=(][^가-힣\n]*;)$"),
    Rule("(?m)^[$i]", r"(?m)^(?:\$ [a-z./]|import [^가-힣\n]*['\"])[^가-힣\n]*$"),
    Rule("://", r"(?m)^<?https?://\S+$"),
)

# Templates, tables and links nest, so these take the innermost and are run until nothing changes.
_NESTED_WIKITEXT = (
    Rule(r"\{\{", r"\{\{(?:[Ll]l?ang\|[\w-]+\||[Nn]owrap\||formatnum:)([^{}|]*)[^{}]*\}\}", r"\1"),
    Rule(r"\{\{", r"\{\{[^{}|]*(?:날짜|출생일|사망일)[^{}|]*\|(\d{4})\|(\d\d?)\|(\d\d?)[^{}]*\}\}", r"\1년 \2월 \3일"),
    Rule(r"\{\{", r"\{\{(?:[^{}]|\{[^{}]*\})*\}\}"),
    Rule(r"\{\|", r"(?m)^:*\{\|[^{}]*\|\}"),
    Rule(r"\[\[", r"(?i)\[\[:?(?:file|image|category|파일|그림|분류|[a-z]{2}):(?:[^\[\]]|\[[^\[\]]*\])*\]\]"),
    Rule(r"\[\[", r"\[\[(?:[^\[\]|:]*\||[^\[\]|]*:[^\[\]|]*\|)?([^\[\]|]*)\]\]", r"\1"),
)
_DEEPEST_NESTING = 10
_WIKITEXT = (
    Rule("==", r"(?m)^==+ ?(?:각주|주석|참고 ?(?:문헌|자료)|외부 ?링크|같이 ?보기) ?==+$(?:\n[^=].*)*"),
    Rule("==", r"(?m)^=+ ?(.*?) ?=+$", r"\1"),
    Rule("//", r"\[(?:https?:)?//[^\s\]]+ ?([^\]\n]*)\]", r"\1"),
    Rule("", r"(?m)'{2,5}|__[A-Z가-힣]+__|^[*#:;]+ ?|^(?:\{\||[|!]).*$| ?\([ ,;]*\)"),
)


def strip_markup(texts: pa.Array) -> pa.Array:
    texts = rewrite(texts, _FENCED)  # first: code may hold half a tag
    texts = within(texts, "<[!/A-Za-z]", lambda some: tidied(rewrite(some, _HTML)))
    texts = within(texts, _MAY_BE_MARKDOWN, lambda some: rewrite(some, _MARKDOWN))
    return within(rewrite(texts, _CODE), "&", lambda some: rewrite(unescape(some), _EMPHASIS))


def unescape(texts: pa.Array) -> pa.Array:
    return within(texts, r"&#?\w+;", each(_unescape))


def strip_wikitext(texts: pa.Array) -> pa.Array:
    texts = rewrite(texts, _HTML)
    for _ in range(_DEEPEST_NESTING):
        texts, before = within(texts, r"\{[{|]|\[\[", lambda some: rewrite(some, _NESTED_WIKITEXT)), texts
        if texts.equals(before):
            break
    return tidied(rewrite(tidied(texts), _WIKITEXT))


def _unescape(text: str) -> str:
    """Only with the semicolon: `html.unescape` alone would find ® in a URL's &region=."""
    return re.sub(r"&(?:amp;)?(#?\w{1,10};)", lambda match: html.unescape("&" + match[1]), text)
