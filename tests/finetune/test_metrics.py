import evaluate
import numpy as np
import pytest
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score

from hojae.finetune.metrics import metrics


def test_it_loads_as_an_evaluate_module_and_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    probabilities = random.dirichlet([1, 1, 2], 2000)
    truth = np.array([random.choice(3, p=row) for row in probabilities])
    figures = evaluate.load(metrics.__file__).compute(predictions=probabilities, references=truth)
    predicted = probabilities.argmax(1)
    assert figures["accuracy"] == pytest.approx(accuracy_score(truth, predicted))
    assert figures["macro_f1"] == pytest.approx(f1_score(truth, predicted, average="macro"))
    assert figures["confusion"] == confusion_matrix(truth, predicted).tolist()
    assert figures["baseline"]["accuracy"] == (truth == 2).mean()
    assert figures["ece"] < 0.04
    textbook = 2 * 1.96 * np.sqrt(figures["accuracy"] * (1 - figures["accuracy"]) / 2000)
    assert np.ptp(figures["accuracy_interval"]) == pytest.approx(textbook, rel=0.15)


def test_calibration_error_by_hand():
    predictions = [[0.95, 0.05, 0.0]] * 2 + [[0.25, 0.55, 0.2]] * 2
    figures = metrics.SentimentMetrics(keep_in_memory=True).compute(predictions=predictions, references=[0, 1, 1, 1])
    assert figures["ece"] == pytest.approx((abs(0.95 - 0.5) + abs(0.55 - 1)) / 2)
