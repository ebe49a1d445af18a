"""DeepLOB (Zhang, Zohren and Roberts), and its two decoders that take a step for each horizon (Zhang and Zohren)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hojae.trading.networks.recurrent import zeroed
from hojae.trading.networks.shape import Shape
from hojae.trading.networks.windowed import Windowed


class Across(nn.Conv2d):
    """A convolution of columns that do not overlap, as one product.

    torch's own hands back a gradient in another memory order, which makes each layer before it ten times slower.
    """

    def __init__(self, inputs: int, outputs: int, columns: int) -> None:
        super().__init__(inputs, outputs, (1, columns), (1, columns))
        nn.init.kaiming_normal_(self.weight)

    def forward(self, image: Tensor) -> Tensor:
        weight = self.weight[:, :, 0].transpose(-2, -1).flatten(1)
        groups = image.permute(0, 2, 3, 1).reshape(image.shape[0], image.shape[2], -1, weight.shape[1])
        return functional.linear(groups, weight, self.bias).permute(0, 3, 1, 2)


class AcrossLevels(Across):
    """It starts by passing the best level on, which says most; a random mixture of the levels would bury it."""

    def __init__(self, channels: int, levels: int) -> None:
        super().__init__(channels, channels, levels)
        _start_by_passing(self, 0, 0)


class Along(nn.Conv2d):
    """A convolution over time. It starts by passing one row on: six random ones in a row would bury the newest tick."""

    def __init__(self, channels: int, rows: int, present: int) -> None:
        super().__init__(channels, channels, (rows, 1), padding=(rows % 2 * (rows // 2), 0))
        _start_by_passing(self, present, 0)


@torch.no_grad()
def _start_by_passing(convolution: nn.Conv2d, row: int, column: int) -> None:
    convolution.weight.mul_(0.1)[:, :, row, column] += torch.eye(convolution.in_channels)


class Convolutions(nn.Module):
    """Price with size, then ask with bid, then all levels; then an inception over time. Other features are appended.

    In the `later` form every step is kept, every activation is leaky, and there is no batch norm.
    """

    reach = 19  # rows that one step of the blocks reads

    def __init__(self, shape: Shape, later: bool) -> None:
        super().__init__()
        self.window, self.book, self.levels = shape.window, shape.book, shape.book // 4
        self.outputs = 3 * shape.width + shape.features - shape.book
        narrow, wide = shape.width // 2, shape.width
        self.channels = narrow

        def activated(convolution: nn.Conv2d, activation: type[nn.Module] = nn.LeakyReLU) -> list[nn.Module]:
            if later:
                return [convolution, nn.LeakyReLU()]
            return [convolution, activation(), nn.BatchNorm2d(convolution.out_channels)]

        def block(across: Across, activation: type[nn.Module] = nn.LeakyReLU) -> list[nn.Module]:
            layers = activated(across, activation)
            for _ in range(2):
                if later:  # four rows keep the length with one of padding before, and two after
                    layers.append(nn.ZeroPad2d((0, 0, 1, 2)))
                layers += activated(Along(narrow, rows=4, present=1 if later else 3), activation)
            return layers

        def branch(rows: int) -> nn.Module:
            return nn.Sequential(*activated(Across(narrow, wide, 1)), *activated(Along(wide, rows, rows // 2)))

        self.blocks = nn.Sequential(
            *block(Across(1, narrow, 2)),
            *block(Across(narrow, narrow, 2), nn.Tanh),
            *block(AcrossLevels(narrow, self.levels)),
        )
        pooled = nn.Sequential(nn.MaxPool2d((3, 1), 1, (1, 0)), *activated(Across(narrow, wide, 1)))
        self.branches = nn.ModuleList([branch(3), branch(5), pooled])

    def forward(self, windows: Tensor, stride: int = 0) -> Tensor:
        mapped, others = self.mapped(windows), windows[:, :, self.book :]
        if stride and windows.shape[1] > self.window:  # the blocks pad nothing, so a stretch's windows can share them
            steps = mapped[..., 0].transpose(-2, -1).unfold(1, self.window - self.reach + 1, stride)
            mapped = steps.flatten(0, 1)[..., None].contiguous()
            others = others.unfold(1, self.window, stride).flatten(0, 1).transpose(-2, -1)
        return self.inception(mapped, others[:, -mapped.shape[2] :])

    def mapped(self, windows: Tensor) -> Tensor:
        # With the channels innermost, no layer has to reorder its input.
        return self.blocks(windows[:, :, : 4 * self.levels, None].contiguous().permute(0, 3, 1, 2))

    def inception(self, mapped: Tensor, others: Tensor) -> Tensor:
        steps = [branch(mapped)[..., 0].transpose(-2, -1) for branch in self.branches]
        return torch.cat([*steps, others.to(steps[0].dtype)], 2)


class DeepLOB(Windowed):
    gains_from_bf16 = True

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, shape.width)
        self.convolutions, self.stride = Convolutions(shape, later=False), shape.window // 4
        self.lstm = nn.LSTM(self.convolutions.outputs, shape.width, batch_first=True)
        # Its gates start steady, and forgetful: random ones would scramble half of what the newest step says.
        entry, forget, _, out = self.lstm.get_parameter("weight_ih_l0").data.chunk(4)
        for gate in (entry, forget, out):
            gate.mul_(0.1)
        self.lstm.get_parameter("bias_ih_l0").data.chunk(4)[1].sub_(1)

    def summarise(self, windows: Tensor) -> Tensor:
        return self.lstm(self.convolutions(windows, self.stride))[0][:, -1]


class Seq2Seq(Windowed):
    """The decoder is fed its own last answer, and the encoder's last output."""

    gains_from_bf16 = True

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape, 2 * shape.width)
        self.head = zeroed(2 * shape.width, shape.outputs)  # one for all horizons
        self.convolutions = Convolutions(shape, later=True)
        self.encoder = nn.LSTM(self.convolutions.outputs, shape.width, batch_first=True)
        self.decoder = nn.LSTM(shape.outputs + shape.width, shape.width, batch_first=True)
        for lstm in (self.encoder, self.decoder):  # the published ones are Keras's, which have a single bias
            nn.init.zeros_(lstm.get_parameter("bias_hh_l0")).requires_grad_(False)

    def context(self, step: int, decoded: Tensor, encoded: Tensor) -> Tensor:
        return encoded[:, -1]

    def forward(self, windows: Tensor) -> Tensor:
        encoded, (_, cell) = self.encoder(self.convolutions(windows))
        return self.decode(encoded, cell)

    def decode(self, encoded: Tensor, cell: Tensor) -> Tensor:
        context, answers = encoded[:, -1], []
        state = context[None].contiguous(), cell
        said = torch.eye(1, self.shape.outputs).to(context).expand(context.shape[0], -1)
        for step in range(self.shape.horizons):
            decoded, state = self.decoder(torch.cat([said, context], 1)[:, None], state)
            context = self.context(step, decoded[:, 0], encoded)
            answers.append(said := self.head(torch.cat([decoded[:, 0], context], 1)))
            if self.shape.outputs >= 3:
                said = torch.cat([said[:, :3].softmax(1).to(said.dtype), said[:, 3:]], 1)
        return torch.stack(answers, 1)


class Attentive(Seq2Seq):
    """The context is a mean of the encoder's outputs, weighted by their likeness to the decoder's."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.norms = nn.ModuleList(nn.BatchNorm1d(shape.width) for _ in range(shape.horizons))

    def context(self, step: int, decoded: Tensor, encoded: Tensor) -> Tensor:
        weights = (decoded[:, None] @ encoded.transpose(-2, -1)).softmax(2)
        return self.norms[step]((weights @ encoded)[:, 0])
