import pandas as pd
import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModelForSequenceClassification, PreTrainedTokenizerFast, pipeline

import hojae
from hojae.encoder.checkpoints import Checkpoint, load_classifier, save
from hojae.finetune.starter import read_starter
from hojae.finetune.student import shrink
from hojae.finetune.transfer import read_sources, transfer_set
from hojae.hub.cards import Provenance

RUSSIAN = "Биткоин резко вырос после новостей"


def test_a_student_is_smaller_agrees_with_its_teacher_and_loads_in_stock_transformers(
    command, classifier, sentiment, easy_labelled, tmp_path
):
    easy_labelled.assign(date="2001-02-03").to_csv("news.csv", index=False)
    flags = "--layers 2 --vocab-size 2000 --steps 120 --batch-size 32 --learning-rate 1e-3"
    figures = command(f"distill --out student {flags} --json", classifier, "news.csv")
    assert figures["megabytes"] * 1e6 < (classifier / "model.safetensors").stat().st_size / 3
    assert figures["held_out_labels_equal"] > 0.55  # on news of which this teacher knows nothing; chance is a third
    assert Provenance.of(tmp_path / "student") == Provenance("2001-02-03", undated=True, hindsight=True)

    stock = pipeline("text-classification", "student")
    assert (stock.model.dtype, stock.model.config.num_hidden_layers, len(stock.tokenizer)) == (torch.float32, 2, 2000)
    titles = easy_labelled.title.unique().tolist()
    labels = hojae.Sentiment.load("student").score(titles).label
    assert [guess["label"] for guess in stock(titles)] == labels.tolist()
    assert (labels == sentiment.score(titles).label).mean() > 0.8


@pytest.mark.parametrize("arch", ["bert", "roberta", "deberta"])
def test_a_cut_vocabulary_keeps_each_pieces_vector_and_its_texts_pieces(pretrained, arch):
    text, checkpoint = "비트코인 ETF 승인에 5% 급등", load_classifier(pretrained(arch))

    def vectors(of):
        return of.model.get_input_embeddings()(torch.tensor(of.tokenizer(text)["input_ids"]))

    before = vectors(checkpoint)
    smaller = shrink(checkpoint, 1, 2800, [text])
    assert len(smaller.tokenizer) == 2800
    assert torch.equal(vectors(smaller), before)


def test_a_student_says_when_its_vocabulary_does_not_cover_a_text(tmp_path):
    texts = read_starter().title[:300].tolist()
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    special = {"cls_token": "<s>", "pad_token": "<pad>", "sep_token": "</s>", "unk_token": "<unk>"}
    trainer = trainers.UnigramTrainer(special_tokens=list(special.values()), unk_token="<unk>", show_progress=False)
    tokenizer.train_from_iterator([*texts, RUSSIAN], trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    sizes = {"hidden_size": 16, "num_attention_heads": 1, "intermediate_size": 16, "num_hidden_layers": 1}
    config = AutoConfig.for_model("bert", vocab_size=tokenizer.get_vocab_size(), num_labels=3, **sizes)
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special)
    teacher = Checkpoint(AutoModelForSequenceClassification.from_config(config), wrapped, [])
    assert wrapped.unk_token_id not in wrapped(RUSSIAN)["input_ids"]

    russian = sum(any("\u0400" <= letter <= "\u04ff" for letter in piece) for piece in wrapped.get_vocab())
    save(tmp_path, *shrink(teacher, 1, len(wrapped) - russian, texts)[:2])
    student = hojae.Sentiment.load(tmp_path, labels="0=bullish,1=bearish,2=neutral")
    with pytest.warns(UserWarning, match="does not cover this text"):
        student(RUSSIAN)
    with pytest.warns(UserWarning, match="does not cover 1 of these"):
        flagged = student.score([texts[0], RUSSIAN, f"{texts[1]} Б"], flags=True).uncovered
    assert flagged.tolist() == [False, True, False]


def test_excluded_stories_reach_the_student_in_no_form():
    news = pd.DataFrame({"title": ["[속보] 얼룩말 코인 급등", "기린 코인 급락"], "body": ["얼룩말이 뛰었다.", ""]})
    rows, _ = read_sources([news], [pd.DataFrame({"title": ["얼룩말 코인 급등"]})], None)
    texts = " ".join(map(" ".join, transfer_set(rows, len(rows) * 2, 0)))
    assert "기린 코인 급락" in texts
    assert "얼룩말" not in texts
