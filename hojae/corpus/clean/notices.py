"""What Korean newsrooms put around an article: bylines, picture credits, claims of copyright and adverts."""

import pyarrow as pa
import pyarrow.compute as pc

from hojae.corpus.clean.rules import Rule, rewrite, where, within

_OPEN, _CLOSE = r"[\[(<＜【]", r"[\])>＞】]"
_JOB = "(?:기자|특파원|통신원|논설위원|에디터)"
_NAME = rf"[가-힣]{{2,4}} ?(?:인턴|수습|객원|선임|전문|사진)? ?{_JOB}"
_MAIL = rf"{_OPEN}?\[EMAIL\]{_CLOSE}?"
_SENTENCE_END = r"""(^|[다요][.!?．]["”'’]?)"""
_CLAIM = r"(?:[ⓒ©Ⓒ]|저작권자 ?(?:[ⓒ©Ⓒ]|\([cC]\))|(?i:copyrights?) ?(?:[ⓒ©Ⓒ]|\([cC]\))?)"
_BAN = r"(?:무단 ?(?:전재|복제|배포|전제)|재배포|(?i:all rights? reserved))"
_BAN_GOES_ON = r"(?:[-,·ㆍ/& ]|및|재?배포|복제|전재|수집|AI|학습|이용|활용|[을를])*(?:금지(?:합니다)?|금합니다)"
_WHOLE_BAN = rf"(?:{_BAN}{_BAN_GOES_ON}|(?i:all rights? reserved))"
_FEW_WORDS = r" ?(?:(?:[^\sⓒ©다]|다[^.\s])+다? ){0,12}?[^\sⓒ©]*?"
_PLEA = "(?:구독(?:하|해| ?[]▶(]|$)|바로 ?가기|제보하기|후원하기|(?:받아보|만나보|연재하)세요)"
_AGENCY = "(?:게티 ?이미지(?:뱅크|코리아)?|픽사베이|셔터스톡|언스플래시|연합뉴스|뉴시스|뉴스1|로이터)"

_FOOTERS = (
    # <저작권자 ⓒ 예시일보, 무단 전재 및 재배포 금지>
    Rule(_BAN, rf"[-※ ]*{_OPEN}? ?{_CLAIM}{_FEW_WORDS}{_WHOLE_BAN}\.? ?{_CLOSE}?[-. ]*"),
    Rule(
        "금지",
        rf"(?m)(?:{_SENTENCE_END}[-※* ]*{_OPEN}?|저작권자 {_FEW_WORDS}){_BAN}{_BAN_GOES_ON}{_CLOSE}?[-. ]*$",
        r"\1",
    ),
    Rule(
        "[ⓒ©Ⓒ]", rf"(?m)(^|\[EMAIL\]){_OPEN}? ?(?:저작권자 ?|(?i:copyrights?) ?)?[ⓒ©Ⓒ] ?(?:[^\s다]+ ?){{1,5}}$", r"\1"
    ),
)
# Adverts follow a signature or ask for a click. Without either, ▶ is a bullet.
_ADVERTS = (
    Rule("[▶☞]", rf"(?m)(\[EMAIL\]{_CLOSE}?(?: ?{_NAME})?|{_JOB}{_CLOSE}|제공\]) ?[▶☞].*$", r"\1"),
    Rule("[▶☞]", rf"(?m)[▶☞][^▶☞\n.]*{_PLEA}(?:[^\n다:]|다[^.\n])*다?$"),
)
_PICTURES = (
    # What Naver's pages show beside a picture or a film.
    Rule("원본보기", "이미지 ?원본보기"),
    Rule("// flash", r"// flash 오류를 우회하기 위한 함수 추가(?:\s*function _flash_removeCallback\(\) \{\})?"),
    # /사진=로이터
    Rule("=", rf"/? ?{_OPEN}?(?:사진|이미지)(?: ?출처)? ?= ?(?:{_AGENCY} ?)+(?:제공)?{_CLOSE}?", " "),
)
_ENDING = 250  # characters of a document in which adverts are looked for
_BYLINES = (
    # [서울=뉴시스] 홍길동 기자 =
    Rule(
        "=",
        rf"{_OPEN}[가-힣·]{{2,12}} ?= ?[가-힣A-Za-z0-9]{{2,10}}{_CLOSE} ?(?:[가-힣]{{2,4}} |{_NAME},? ?)*{_NAME} ?=?",
        " ",
    ),
    Rule("=", rf"{_OPEN}[가-힣·]{{2,12}}=(?:연합뉴스|뉴시스|뉴스1|뉴스핌){_CLOSE}", " "),
    # [이데일리 홍길동 기자]
    Rule(_JOB, rf"[\[<＜【](?:[^\[\]<>\n.]*[ =|/])?(?:{_NAME}|[A-Za-z]+ {_JOB})(?: ?\[EMAIL\])? ?{_CLOSE}", " "),
    Rule(_JOB, rf"\((?:[^\s()]+ ?= ?)?{_NAME}\)", " "),
    Rule("송고", r"(?m)^[\d/.: -]+송고$"),
    Rule(r"\[EMAIL\]", rf"\[[^\[\]\n.]*{_JOB}[^\[\]\n.]*\[EMAIL\][^\[\]\n.]*\]|\[\[EMAIL\]\]", " "),
    # 브레이크뉴스 홍길동 기자=
    Rule(_JOB, rf"(?m)^(?:[^\s=]+[ =])?{_NAME} ?[=|ㅣ]"),
    # …라고 말했다.뉴욕=홍길동 특파원 [EMAIL]
    Rule(
        rf"{_JOB}|\[EMAIL\]",
        rf"(?m){_SENTENCE_END}[ /]*(?:#\S+ )*(?:{_MAIL} ?)?"
        rf"(?:[^\s.:]+[ =]){{0,2}}(?:{_NAME}(?:,? ?{_NAME})*(?: ?{_MAIL})?|[^\s.]+ {_JOB} ?{_MAIL}) *$",
        r"\1",
    ),
    Rule(
        r"\[EMAIL\]",
        r"(?m)(^|[다요][.．]|[\])]) ?(?:[가-힣]{3} ?\(\[EMAIL\]\)|(?:☞[^\n.]*)?(?:\[EMAIL\],? ?)+) *$",
        r"\1",
    ),
)


def strip_notices(texts: pa.Array) -> pa.Array:
    """Of masked text. Crawlers often lose the line break before a notice, so these look inside lines."""
    return rewrite(within(rewrite(texts, _FOOTERS), "[▶☞]", _strip_adverts), _PICTURES + _BYLINES)


def _strip_adverts(texts: pa.Array) -> pa.Array:
    """Not from a short text whose arrows come before its first sentence: after a byline, they are its bullets."""
    has_story = pc.match_substring_regex(texts, "^[^▶☞]*[다요][.!?．]")
    return where(texts, pc.or_(has_story, pc.greater(pc.utf8_length(texts), 2 * _ENDING)), _rewrite_endings)


def _rewrite_endings(texts: pa.Array) -> pa.Array:
    body, ending = pc.utf8_slice_codeunits(texts, 0, -_ENDING), pc.utf8_slice_codeunits(texts, -_ENDING)
    return pc.binary_join_element_wise(body, rewrite(ending, _ADVERTS), pa.scalar("", texts.type))
