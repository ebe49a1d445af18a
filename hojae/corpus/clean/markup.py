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
    "hr|html|li|main|nav|ol|p|section|summary|table|tbody|thead|title|tr|ul|BR|DIV|P"
)
_INLINE_TAGS = "a|abbr|b|big|cite|code|del|em|font|i|ins|kbd|mark|nowiki|s|small|span|strike|strong|sub|sup|tt|u"
_ATTRIBUTES = r"(?:\s[^<>]*=[^<>]*)?\s*/?>"
_UNREAD = ("script", "style", "pre", "svg", "ref", "math", "gallery", "syntaxhighlight", "source", "timeline")
_HTML = (
    Rule("<!", r"(?is)<!--.*?-->|<!doctype[^<>]*>"),
    Rule("<ref", r"<ref(?:erences)?\b[^<>]*/>"),
    *(Rule(f"</{tag}>", rf"(?s)<{tag}\b[^<>]*>.*?</{tag}>") for tag in _UNREAD),
    Rule("<", rf"</?(?:{_BLOCK_TAGS}){_ATTRIBUTES}", "\n"),
    Rule("</[A-Z]", r"<[A-Z]\w*>"),  # MDX's components
    Rule("<t", rf"</?t[dh]{_ATTRIBUTES}", " "),
    Rule("<", rf"</?(?:{_INLINE_TAGS}){_ATTRIBUTES}|</[A-Za-z][\w:]*>|<[A-Za-z][\w:]*(?:\s[^<>]*=[^<>]*|\s*/)>"),
)

_FENCED = Rule("```", r"(?ms)^[>\d.*\- ]*```[^`\n]*\n.*?(?:```+$|\z)")
_TARGET = r"\((?:[^()\n]|\([^()\n]*\))*\)"
_MARKDOWN = (
    Rule(
        "---\n",
        r"(?s)\A([^\n]*\n)?---\n(?:[\w-]+:.*?\n)??title: [\"']?([^\n]*?)[\"']?\n(?:.*?\n)??---(\n|\z)",
        r"\1\2\3",
    ),
    Rule("---\n", r"(?s)\A([^\n]*\n)?---\n[\w-]+:.*?\n---(?:\n|\z)", r"\1"),
    Rule("~~~", r"(?ms)^~~~[a-z]*\n.*?^~~~$"),
    Rule(r"\$\$", r"(?ms)^\$\$.*?\$\$$"),
    Rule(r"!\[", rf"!\[[^\]\n]*\]{_TARGET}"),
    # A target has a slash, a hash or a suffix, which [속보](서울=연합뉴스) has not.
    Rule(r"\]\(", r"\[((?:[^\[\]\n]|\[[^\[\]\n]*\])*)\]\([\w.:%<-]*[/#.](?:[^()\n]|\([^()\n]*\))*\)", r"\1"),
    Rule(r"\]\(", r"\]\((?:https?:|[./#])[^()\s]*\)"),
    Rule(r"\]:|\[\^", r"(?m)^\[[^\]\n]+\]: ?(?:https?:|[./#])\S*.*$|\[\^[^\]\n]+\]:?"),
    Rule(r"\{[#%/]", r"\{#[^{}\n]*\}|\{%[^\n]*?%\}|\{/\*.*?\*/\}"),
    Rule(
        "(?m)^[-#>*+:=_]",
        r"(?m)^(?:[-=*_ ]{3,}$|:::.*$|(?:> )*(?:#{1,6} |>$)|(?:> )+|[*+-] (?:\[[ x]\] )?([^\d\n]))",
        r"\1",
    ),
    Rule(r"(?m)^\|", r"(?m)^\|[-:| ]*$|^\| ?| ?\|$"),
    Rule(r"\*\*", r"(?m)(^|[^가-힣*\w])\*\*\*?([^*\s](?:[^*\n]*[^*\s])?)\*\*\*?", r"\1\2"),
    Rule(r"\*", r"(?m)(^| )\*([^*\s](?:[^*\n]*[^*\s])?)\*", r"\1\2"),
    Rule("`", r"`+([^`\n가-힣]+)`+", r"\1"),  # around Hangul, newspapers use backticks as quotation marks
    Rule(r"\\", r"\\([\[\]()*_`#<>|~.!$&+-])", r"\1"),
)
_MAY_BE_MARKDOWN = r"(?m)^[-#>*+:=_|~$]|[`*\\{]|\][(:]|\[\^"

_CODE = (
    Rule("(?m)[{};]$", r"(?m)^[^가-힣\n]*(?:[{}]|[^a-z\n];|[=(][^가-힣\n]*;)$"),
    Rule("(?m)^[$i]", r"(?m)^(?:\$ [a-z./]|import [^가-힣\n]*['\"])[^가-힣\n]*$"),
    Rule("://", r"(?m)^<?https?://\S+$"),
)

# Templates, tables and links nest, so these take the innermost and are run until nothing changes.
_NESTED_WIKITEXT = (
    Rule(r"\{\{", r"\{\{(?:[Ll]l?ang\|[\w-]+|[Nn]owrap)\|([^{}|]*)[^{}]*\}\}", r"\1"),
    Rule(r"\{\{", r"\{\{(?:[^{}]|\{[^{}]*\})*\}\}"),
    Rule(r"\{\|", r"(?m)^:*\{\|[^{}]*\|\}"),
    Rule(r"\[\[", r"(?i)\[\[:?(?:file|image|category|파일|그림|분류|[a-z]{2}):(?:[^\[\]]|\[[^\[\]]*\])*\]\]"),
    Rule(r"\[\[", r"\[\[(?:[^\[\]|:]*\||[^\[\]|]*:[^\[\]|]*\|)?([^\[\]|]*)\]\]", r"\1"),
)
_DEEPEST_NESTING = 10
_WIKITEXT = (
    Rule(
        "==", r"(?ms)^==+ ?(?:각주|주석|참고 ?문헌|참고 ?자료|외부 ?링크|같이 ?보기|References|External links) ?==+$.*"
    ),
    Rule("==", r"(?m)^=+ ?(.*?) ?=+$", r"\1"),
    Rule("//", r"\[(?:https?:)?//[^\s\]]+ ?([^\]\n]*)\]", r"\1"),
    Rule("", r"(?m)'{2,5}|__[A-Z가-힣]+__|^[*#:;]+ ?|^(?:\{\||[|!]).*$| ?\([ ,;]*\)"),
)


def strip_markup(texts: pa.Array) -> pa.Array:
    texts = rewrite(texts, [_FENCED])  # first: code may hold half a tag
    texts = within(texts, "<[!/A-Za-z]", lambda some: tidied(rewrite(some, _HTML)))
    texts = within(texts, _MAY_BE_MARKDOWN, lambda some: rewrite(some, _MARKDOWN))
    return within(rewrite(texts, _CODE), r"&#?\w+;", each(_unescape))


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
