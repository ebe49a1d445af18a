import pandas as pd
from scipy.sparse import triu
from sklearn.feature_extraction.text import TfidfVectorizer

from hojae.finetune.starter import read_starter
from hojae.workflows.demo import HEADLINES

STARTER = read_starter()


def test_it_holds_korean_and_english_items_of_every_label():
    korean, english = (STARTER[STARTER.title.str.contains("[가-힣]") == wanted] for wanted in (True, False))
    assert len(korean) >= 5000
    assert len(english) >= 1000
    assert min(part.label.value_counts(normalize=True).min() for part in (korean, english)) > 0.2


def test_no_item_is_another_with_new_numbers_nor_one_of_the_demos():
    """Those of unlike labels may be alike, since minimal pairs are."""
    for label, items in STARTER.groupby("label"):
        shapes = pd.Series([*(items.title + " " + items.body), *HEADLINES]).str.replace(r"[\d,.]+", "0", regex=True)
        vectors = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), use_idf=False).fit_transform(shapes)
        alike = zip(*triu(vectors @ vectors.T > 0.9, 1).nonzero(), strict=True)
        assert [(shapes[one], shapes[other]) for one, other in alike] == [], label
