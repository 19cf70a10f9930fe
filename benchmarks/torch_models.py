"""The papers' models as a PyTorch user would write them. Only the peers' environment imports this."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_COMPILE_MODE = "reduce-overhead" if DEVICE == "cuda" else None  # CUDA graphs
# Without instructions for bfloat16, PyTorch emulates it, and no one who tunes would choose that.
_HAS_BFLOAT16 = (
    torch.cuda.is_bf16_supported(including_emulation=False)
    if DEVICE == "cuda"
    else torch.cpu._is_avx512_bf16_supported()
)
torch.backends.cudnn.benchmark = True


def to_device(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(DEVICE)


def wait() -> None:
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def repeated(steps: int, train: Callable[..., None], *batch: Tensor) -> Callable[[], None]:
    def work() -> None:
        for _ in range(steps):
            train(*batch)
        wait()

    return work


def whitened(features: Tensor, components: int) -> Tensor:
    centred = features - features.mean(0)
    variances, axes = torch.linalg.eigh(centred.T @ centred)
    return nn.functional.normalize(centred @ axes[:, -components:] * variances[-components:].clamp(min=1e-12).rsqrt())


def kmeans(points: Tensor, k: int, iterations: int) -> tuple[Tensor, float]:
    """Labels and inertia, by k-means++ and Lloyd's iterations on a sample of the size that ours takes."""
    sample = points[torch.randperm(len(points), device=DEVICE)[:16_384]]
    centroids = sample[:1]
    for _ in range(k - 1):
        squares = torch.cdist(sample, centroids).amin(1) ** 2
        centroids = torch.cat([centroids, sample[torch.multinomial(squares, 1)]])
    for _ in range(iterations):
        members = nn.functional.one_hot(torch.cdist(sample, centroids).argmin(1), k).T.float()
        centroids = members @ sample / members.sum(1, keepdim=True).clamp(min=1)
    distances, labels = torch.cdist(points, centroids).min(1)
    return labels, distances.square().sum().item()


def graphed(train: Callable[..., None], *batch: Tensor) -> Callable[[], None]:
    """A whole step, with its optimiser, as one CUDA graph."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):  # as PyTorch asks of the steps before a capture
        repeated(3, train, *batch)()
    with torch.cuda.graph(graph, stream=stream):
        train(*batch)
    return lambda _alive=(train, batch): graph.replay()


def _compile(function: Callable[..., Tensor], mode: str | None = _COMPILE_MODE) -> Callable[..., Tensor]:
    torch.compiler.reset()  # or one contender's shapes would make the next one's dynamic
    return torch.compile(function, mode=mode)


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def _conv_norm(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class _ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            _conv_norm(inputs, outputs, 3, stride), nn.ReLU(inplace=True), _conv_norm(outputs, outputs, 3, 1)
        )
        self.shortcut = _conv_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet18(k: int) -> nn.Sequential:
    """The encoder, then the head."""
    widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
    stem = [_conv_norm(1, 64, 7, 2), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)]
    encoder = nn.Sequential(*stem, *map(_ResidualBlock, widths, widths[1:]), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return nn.Sequential(encoder, nn.Linear(512, k))


class TorchResNet:
    """`tuned` is channels last, the fused optimiser, and bfloat16 where the hardware has it."""

    def __init__(self, k: int, *, tuned: bool = False, compiled: bool = False) -> None:
        layout = torch.channels_last if tuned else torch.contiguous_format
        self.model, self.bfloat16 = resnet18(k).to(DEVICE, memory_format=layout), tuned and _HAS_BFLOAT16
        assert k != 23 or sum(weights.numel() for weights in self.model.parameters()) == 11_182_039
        self.optimizer = torch.optim.AdamW(self.model.parameters(), 1e-3, weight_decay=1e-5, fused=tuned or None)
        self.encoder = _compile(self.model[0]) if compiled else self.model[0]

    def train(self, tiles: Tensor, labels: Tensor) -> None:
        self.model.train()
        with torch.autocast(DEVICE, torch.bfloat16, self.bfloat16):
            loss = nn.functional.cross_entropy(self.model[1](self.encoder(tiles[:, None])), labels)
        _descend(self.optimizer, loss)

    def embed(self, batches: Iterable[Tensor]) -> Tensor:
        self.model.eval()
        with torch.no_grad(), torch.autocast(DEVICE, torch.bfloat16, self.bfloat16):
            # A CUDA graph writes each result over the last.
            return torch.cat([self.encoder(tiles[:, None]).to(torch.float32, copy=True) for tiles in batches])


class _SpectrumPredictor(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.position = nn.Linear(32, 128), nn.Parameter(0.02 * torch.randn(8, 128))
        layers = (
            nn.TransformerEncoderLayer(128, 8, 1024, 0.0, "gelu", batch_first=True, norm_first=True) for _ in range(8)
        )
        self.rest = nn.Sequential(*layers, nn.LayerNorm(128), nn.Flatten(), nn.Linear(8 * 128, 256))

    def forward(self, frames: Tensor) -> Tensor:
        return self.rest(self._tokens(frames))

    def pooled(self, frames: Tensor) -> Tensor:
        return self.rest[:-2](self._tokens(frames)).mean(1)

    def _tokens(self, frames: Tensor) -> Tensor:
        return self.embed(frames.unflatten(2, (8, 16)).transpose(1, 2).flatten(2)) + self.position


class TorchSgssc:
    def __init__(self, *, tuned: bool = False, compiled: bool = False, captured: bool = False) -> None:
        """A step that will be `captured` in a CUDA graph can hold no graph of its own."""
        self.model, self.bfloat16 = _SpectrumPredictor().to(DEVICE), tuned and _HAS_BFLOAT16
        self.forward, self.pooled = self.model, self.model.pooled
        if compiled:
            self.forward = _compile(self.forward, None if captured else _COMPILE_MODE)
            self.pooled = _compile(self.pooled)
        self.optimizer = torch.optim.Adam(self.model.parameters(), 1e-4, fused=tuned or None, capturable=captured)

    def train(self, frames: Tensor) -> None:
        true = torch.view_as_real(torch.fft.fft(torch.complex(frames[:, 0], frames[:, 1]), norm="ortho")).flatten(1)
        masked = frames * (torch.rand_like(frames[:, :1]) >= 0.7)
        with torch.autocast(DEVICE, torch.bfloat16, self.bfloat16, cache_enabled=False):
            loss = nn.functional.mse_loss(self.forward(masked), true)
        _descend(self.optimizer, loss)

    def embed(self, frames: np.ndarray) -> np.ndarray:
        self.model.eval()
        with torch.inference_mode(), torch.autocast(DEVICE, torch.bfloat16, self.bfloat16):
            return self.pooled(to_device(frames)).float().cpu().numpy()
