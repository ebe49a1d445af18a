import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from hojae import read_labelled
from hojae.finetune.starter import STARTER_FILES
from hojae.workflows.demo import HEADLINES

STARTER = pd.concat(map(read_labelled, STARTER_FILES), ignore_index=True)


def test_it_holds_a_thousand_korean_items_of_every_label():
    korean = STARTER[STARTER.title.str.contains("[가-힣]")]
    assert len(korean) >= 1000
    assert korean.label.value_counts(normalize=True).min() > 0.25


def test_no_item_is_another_with_new_numbers_nor_one_of_the_demos():
    shapes = pd.Series([*STARTER.title, *HEADLINES]).str.replace(r"[\d,.]+", "0", regex=True)
    vectors = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), use_idf=False).fit_transform(shapes)
    similarity = (vectors @ vectors.T).toarray()
    similarity.flat[:: len(shapes) + 1] = 0
    assert similarity.max() < 0.9
