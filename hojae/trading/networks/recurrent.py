"""Networks that read rows in order. Each starts with outputs of zero."""

from torch import Tensor, nn
from torch.nn import functional


class Recurrent(nn.Module):
    def __init__(self, features: int, outputs: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)  # of the inputs
        self.lstm = nn.LSTM(features, width, layers, batch_first=True)
        self.head = zeroed(width, outputs)

    def forward(self, sequences: Tensor) -> Tensor:
        """The outputs after each step."""
        return self.head(self.states(sequences))

    def states(self, sequences: Tensor) -> Tensor:
        return self.lstm(self.dropout(sequences))[0]


class Fused(nn.Module):
    """An LSTM reads the chart, and its state scales what is taken from the news: a headline means more in a storm."""

    def __init__(self, chart: Recurrent, embedding: int, width: int, dropout: float) -> None:
        super().__init__()
        self.chart, self.dropout = chart, nn.Dropout(dropout)
        self.news = nn.Linear(embedding, width, bias=False)  # so a bar without news adds nothing
        self.gate = nn.Linear(chart.head.in_features, width)
        self.head = zeroed(width, chart.head.out_features)

    def forward(self, sequences: Tensor, embeddings: Tensor) -> Tensor:
        """The outputs after the last step, to which the embeddings belong."""
        state = self.chart.states(sequences)[:, -1]
        news = functional.gelu(self.news(self.dropout(embeddings))) * (1 + self.gate(state))
        return self.chart.head(state) + self.head(news)


def zeroed(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
