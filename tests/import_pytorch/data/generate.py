"""Makes the fixtures with the real PyTorch: `generate.py [CASE ...]`.

Each is a zip of model.pt2 as torch.export gives it, core.pt2 after run_decompositions(), the inputs, and the outputs of
the module's second call.
"""
import copy
import io
import sys
import zipfile
from pathlib import Path

import numpy as np
import torch
import torch.ao.quantization.fx._decomposed  # registers the operators of quantized programs
import torch.nn.functional as F
from torch import nn

HERE = Path(__file__).parent
INF = float("inf")


class Net(nn.Module):
    """Calls `function` with itself and the inputs; it has `parts` as attributes."""

    def __init__(self, function, **parts):
        super().__init__()
        self.function = function
        for name, part in parts.items():
            if isinstance(part, torch.Tensor):
                self.register_buffer(name, part, persistent=not name.startswith("_"))
            else:
                setattr(self, name, nn.ModuleList(part) if isinstance(part, list) else part)

    def forward(self, x, y=None):
        return self.function(self, x) if y is None else self.function(self, x, y)


def each(layers, x):
    return [layer(x) for layer in layers]


def arithmetic():
    def run(_, x, y):
        unit, positive, whole = x.tanh() * 0.9, x.abs() + 0.5, (x * 4).long()
        return [
            *(f(x) for f in [torch.neg, torch.sign, torch.floor, torch.ceil, torch.round, torch.trunc, torch.frac,
                             torch.square, torch.exp, torch.exp2, torch.expm1, torch.sin, torch.cos, torch.atan,
                             torch.sinh, torch.cosh, torch.asinh, torch.erf, torch.erfc, torch.sigmoid]),
            *(f(unit) for f in [torch.tan, torch.asin, torch.acos, torch.atanh, torch.log1p]),
            *(f(positive) for f in [torch.sqrt, torch.rsqrt, torch.reciprocal, torch.log, torch.log2, torch.log10]),
            *(f(x, y) for f in [torch.atan2, torch.hypot, torch.maximum, torch.min, torch.fmod, torch.remainder]),
            torch.acosh(positive + 1), torch.logit(x, 0.1), x.round(decimals=1), x.add(y, alpha=2), x.sub(y, alpha=3),
            1 - x, 2 / positive, x * y, x // y, x.div(y, rounding_mode="trunc"), x**2, x**3, positive**-0.5, 2**x,
            positive**y, x.lerp(y, 0.3), x.addcmul(x, y, value=2), x.addcdiv(y, positive), x.clamp(-0.5, 0.2),
            x.clamp_min(0.1), x.clamp(max=y), whole // 3, whole % 3, whole.fmod(3), whole / 2, -whole, whole.abs(),
            whole.div(3, rounding_mode="trunc"), whole * 0.5, whole.clamp(-1, 2), whole > 0.5, whole == 1, x <= y,
            (x > 0) & (y != 0), (x > 0) | (y < 0), (x > 0) ^ (y >= 0), ~(x > 0), (x > 0) * y, (x > 0) + (y > 0),
            torch.logical_not(whole), x.log().isnan(), (1 / x.relu()).isinf(), x.log().isfinite(),
            (x.log() / y.relu()).nan_to_num(1, 2, 3), torch.where(x > 0, y, 2), x.masked_fill(y > 0, -3), x.bool(),
            (x * 9).to(torch.int8).float(), x.type_as(whole),
        ]
    return Net(run), [(2, 3), (3,)]


def activations():
    layers = [
        nn.ReLU(), nn.ReLU6(), nn.SiLU(), nn.Hardtanh(-0.3, 0.6), nn.Hardsigmoid(), nn.Hardswish(), nn.LeakyReLU(),
        nn.LeakyReLU(0.3), nn.RReLU(), nn.PReLU(), nn.PReLU(2), nn.ELU(0.7), nn.CELU(0.6), nn.SELU(), nn.GELU(),
        nn.GELU("tanh"), nn.Mish(), nn.Softplus(), nn.Softplus(2, 1), nn.LogSigmoid(), nn.Hardshrink(), nn.Softshrink(),
        nn.Softsign(), nn.Tanhshrink(), nn.Threshold(0.2, 5), nn.GLU(), nn.Softmax(1), nn.Softmin(2), nn.LogSoftmax(-1),
        nn.Dropout(), nn.Dropout1d(), nn.AlphaDropout(),
    ]
    return Net(lambda m, x: each(m.layers, x * 3), layers=layers), [(1, 2, 4)]


def movement():
    def run(_, x):
        rows = x[0, 0]
        return [
            x.view(4, -1), x.flatten(1, 2), x.unflatten(1, (2, -1)), x.squeeze(), x.squeeze(1), x.unsqueeze(-2),
            x.permute(0, 3, 1, 2).contiguous(), x.transpose(1, 3).reshape(-1), rows.T, rows.t(), x.mT, x.swapaxes(0, 2),
            x.movedim((1, 2), (-1, 0)), rows[:1].expand(2, 3, -1), rows[0].expand_as(rows), x[..., 1::2], x[:, -1],
            x.narrow(3, -3, 2), *x.split(3, 1), *x.split([1, 3], -1), *x.chunk(3, 1), *rows.tensor_split(3, 1),
            *rows.tensor_split([1], 1), *rows.unbind(), x.unfold(1, 2, 1), x.diagonal(1, 3, 1), rows.diagonal(-1),
            x.as_strided((2, 2), (5, 1), 3), torch.cat([x, x[:, :1].long()], 1), torch.stack([rows, -rows], -1),
            torch.hstack([rows, rows]), torch.vstack([rows[0], rows]), rows.repeat(2, 1, 2), rows.tile(2),
            rows.repeat_interleave(2, 1), x.flip(1, 3), x.roll((1, -1), (1, 3)), rows.roll(1),
            F.pad(x, (1, -1, 0, 2), value=3), F.pad(x, (2, 1, 1, 0), "reflect"), F.pad(x, (2, 1, 0, 3), "replicate"),
            F.pad(x[0], (1, 2), "circular"), F.pixel_shuffle(x, 2), F.pixel_unshuffle(x, 2), F.channel_shuffle(x, 2),
            x.tril(), rows.triu(1), *torch.meshgrid(rows[0], rows[:, 0], indexing="xy"),
            *torch.broadcast_tensors(rows, rows[0]), F.unfold(x, 2, padding=1, stride=(1, 2)),
            F.fold(x.view(1, 8, 4), (3, 5), 2, stride=(1, 2)),
            rows + torch.arange(0.1, 0.5, 0.1), rows * torch.linspace(-1, 1, 4), rows + torch.eye(2, 4),
            torch.full_like(rows, 2) + rows.new_ones(4) + torch.zeros(1) + torch.tensor([[1.0], [2.0]]),
        ]
    return Net(run), [(1, 4, 2, 4)]


def indexing():
    def run(m, x):
        best = x.argmax(-1)
        order = x.argsort(-1)
        return [
            x[:, [2, 0, -1]], x[[0, 1], :, [3, 1]], x[:, [[0], [2]], [1, 3]], x[torch.arange(2), :, best[:, 0] - 4],
            x.index_select(2, best[0]), x.gather(2, order[:, :2]), x.take_along_dim(order[:1], 2), m.table(best),
            F.one_hot(best, 4), *x.topk(2), *x.topk(1, 1, largest=False), *x.sort(1, descending=True),
            x.scatter(2, order[..., :2], x * 2), x.scatter(2, best[..., None], 7.0), x.scatter_add(2, order // 2, x),
            x.scatter_reduce(2, order // 2, x * 3, "amax"), x.scatter(1, torch.tensor([[[2, 0]]]), x),
            x.index_fill(1, torch.tensor([0, 2]), 5), x.index_copy(0, torch.tensor([1]), x[:1]),
            x.slice_scatter(x[..., :2], 2, 1, None, 2), x.select_scatter(x[:, 0], 1, 2),
        ]
    return Net(run, table=nn.Embedding(4, 2, padding_idx=0)), [(2, 3, 4)]


def in_place():
    def run(_, x):
        y = x * 2
        row, flat, turned = y[0], y.view(-1), y.t()
        before, apart = y.clone(), turned.reshape(-1)
        y[:, 1:3] = x[:, :2].sigmoid()
        row.add_(1)
        flat[::3] *= -1
        turned[0] = 4
        y[y < -1] = 0
        y[[0, 2], [3, 1]] = x[0, :2]
        y.to(torch.float32).relu_()
        y.to(torch.float32, copy=True).zero_()
        turned.contiguous().fill_(9)
        left, right = (x + 1).chunk(2, 1)
        left.mul_(right).unsqueeze_(0)
        with torch.no_grad():
            row -= 3
            z = row.exp()
        return y, row, flat, turned, before, apart, left, z
    return Net(run), [(3, 4)]


def reductions():
    def run(_, x):
        return [
            x.sum(), x.sum((0, 2), True), (x > 0).sum(1), x.mean(-1), x.prod(1), x.amax((1, 2)), x.amin(0), x.max(),
            *x.max(1), *x.min(2, True), x.argmax(), x.argmin(1), (x > 1).any(1), (x > -1).all(), x.var(1),
            x.std((0, 2), correction=0, keepdim=True), x.var(2, False), *torch.std_mean(x, 2), x.logsumexp(1),
            x.cumsum(1), x.diff(2), x.norm(), x.norm(1, 1), x.norm(3, 2), x.norm(INF, 0), torch.linalg.norm(x, dim=1),
            F.normalize(x), F.cosine_similarity(x, x[:1], 2), F.pairwise_distance(x[0], x[1]), torch.cdist(x, x + 1),
        ]
    return Net(run), [(2, 3, 4)]


def matrices():
    def run(m, x, y):
        return [
            *each(m.layers, x), m.bilinear(x, x), x @ y, x[0] @ y[:, 0], y[0] @ y[1], torch.bmm(x, x.mT),
            torch.addmm(y[0], x[0], y, beta=2, alpha=3), torch.baddbmm(x[..., :1], x, x.mT), torch.outer(y[0], y[1]),
            torch.einsum("bij, jk -> bki", x, y),
        ]
    layers = [nn.Linear(4, 2), nn.Linear(4, 1, bias=False), nn.utils.parametrizations.weight_norm(nn.Linear(4, 2))]
    return Net(run, layers=layers, bilinear=nn.Bilinear(4, 4, 2)), [(2, 3, 4), (4, 2)]


def convolution():
    def run(m, x):
        return [*each(m.images, x), m.images[0](x[0]), *each(m.rows, x[:, :, 0]), *each(m.volumes, x[:, None])]
    return Net(run, images=[
        nn.Conv2d(4, 2, (2, 3), (2, 1), (1, 0)), nn.Conv2d(4, 2, 2, padding="same", dilation=(3, 1), groups=2),
        nn.Conv2d(4, 4, 3, padding=1, groups=4, bias=False, padding_mode="reflect"),
        nn.Conv2d(4, 2, 2).to(memory_format=torch.channels_last), nn.ConvTranspose2d(4, 1, 3, 2, 1, (1, 0)),
        nn.ConvTranspose2d(4, 6, 2, groups=2, dilation=2),
    ], rows=[nn.Conv1d(4, 2, 2, padding="valid"), nn.ConvTranspose1d(4, 2, 3, 2, output_padding=1)],
        volumes=[nn.Conv3d(1, 2, 2, 2, 1), nn.ConvTranspose3d(1, 1, 2, (2, 1, 1), 1)]), [(1, 4, 4, 5)]


def pooling():
    def run(m, x):
        return [*each(m.images, x), *each(m.rows, x[:, :, 0]), *each(m.volumes, x)]
    return Net(run, images=[
        nn.MaxPool2d(2), nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.MaxPool2d(2, 2, 1, ceil_mode=True),
        nn.MaxPool2d(3, 2, 1, 2, ceil_mode=True), nn.AvgPool2d(3, 2, 1), nn.AvgPool2d(3, 2, 1, True),
        nn.AvgPool2d(3, 2, 1, True, False), nn.AvgPool2d(3, 2, 1, True, divisor_override=5), nn.LPPool2d(2, 2),
        nn.AdaptiveAvgPool2d(1), nn.AdaptiveAvgPool2d((2, None)), nn.AdaptiveAvgPool2d((4, 3)), nn.AdaptiveMaxPool2d(3),
    ], rows=[nn.MaxPool1d(3, 2), nn.AvgPool1d(2, ceil_mode=True), nn.AdaptiveAvgPool1d(3), nn.AdaptiveMaxPool1d(1)],
        volumes=[nn.MaxPool3d(2), nn.AvgPool3d(2, 1, 1), nn.AdaptiveAvgPool3d((1, 2, 2))]), [(1, 2, 6, 7)]


def sampling():
    def run(_, x, y):
        resize = F.interpolate
        grids = [F.affine_grid(y, (1, 1, 3, 2), aligned) for aligned in (False, True)]
        return [
            *(resize(x, (3, 7), mode=mode) for mode in ["nearest", "nearest-exact", "bilinear", "bicubic", "area"]),
            *(resize(x, scale_factor=(2, 1.5), mode=mode) for mode in ["nearest", "bilinear"]),
            *(resize(x, (6, 3), mode=mode, align_corners=True) for mode in ["bilinear", "bicubic"]),
            *(resize(x, (6, 2), mode=mode, antialias=True) for mode in ["bilinear", "bicubic"]),
            resize(x[0], scale_factor=2.0), resize(x[0], 7, mode="linear"), resize(x[None], (2, 3, 4), mode="trilinear"),
            F.grid_sample(x, grids[0], align_corners=False), F.grid_sample(x, grids[1], "nearest", "border", True),
        ]
    return Net(run), [(1, 1, 4, 5), (1, 2, 3)]


def normalization():
    layers = [
        nn.BatchNorm2d(4), nn.BatchNorm2d(4, 0.1, affine=False), nn.BatchNorm2d(4, track_running_stats=False),
        nn.InstanceNorm2d(4), nn.InstanceNorm2d(4, affine=True, track_running_stats=True), nn.GroupNorm(2, 4),
        nn.LayerNorm(3), nn.LayerNorm((2, 3), 0.1, bias=False), nn.RMSNorm(3), nn.LocalResponseNorm(3, 0.5),
    ]
    return Net(lambda m, x: [*each(m.layers, x), m.flat(x[..., 0, 0])], layers=layers, flat=nn.BatchNorm1d(4)), [(2, 4, 2, 3)]


def recurrent():
    def run(m, x, y):
        return [*each(m.layers, x), m.layers[0](x[0]), m.given(x, (y, -y)), *each(m.cells, x[0])]
    return Net(run, layers=[
        nn.LSTM(2, 3, batch_first=True), nn.GRU(2, 2, 2, bidirectional=True, dropout=0.5), nn.GRU(2, 2, bias=False),
        nn.RNN(2, 2), nn.RNN(2, 2, nonlinearity="relu"),
    ], given=nn.LSTM(2, 2, bidirectional=True, batch_first=True),
        cells=[nn.LSTMCell(2, 2), nn.GRUCell(2, 2), nn.RNNCell(2, 2)]), [(1, 3, 2), (2, 1, 2)]


def attention():
    def run(m, x):
        heads = x.view(1, 4, 3, 1)
        causal = nn.Transformer.generate_square_subsequent_mask(3)
        padding = torch.tensor([[False, False, True]])
        attend = F.scaled_dot_product_attention
        return [
            *m.heads(x, x, x, padding), m.heads(x, x[:, 1:], x[:, 1:], need_weights=False)[0], m.encoder(x),
            m.decoder(x, x, causal, memory_key_padding_mask=padding), attend(x, x, x, is_causal=True, scale=0.3),
            attend(x, x, x, x[..., :3] > 0.8), attend(x, x, x, x[..., 1:]),
            attend(heads, heads[:, :2], heads[:, 2:], enable_gqa=True),
        ]
    return Net(run, heads=nn.MultiheadAttention(4, 2, batch_first=True),
               encoder=nn.TransformerEncoderLayer(4, 2, 4, batch_first=True),
               decoder=nn.TransformerDecoderLayer(4, 1, 4, batch_first=True, norm_first=True)), [(1, 3, 4)]


def spectra():
    def run(_, x):
        fft, z = torch.fft, torch.fft.rfft(x[:, :10])
        windows = [torch.hann_window(5), torch.hamming_window(5, False, 0.6, 0.4), torch.blackman_window(6),
                   torch.bartlett_window(5), torch.kaiser_window(6, False, 4.0), torch.hann_window(1)]
        changed = z.clone()
        seen = changed.real
        changed.mul_(2)
        complexes = [
            torch.stft(x, 8, return_complex=True),
            torch.stft(x[0], 9, 5, 6, windows[2], center=False, normalized=True, onesided=False, return_complex=True),
            fft.fft(x, 7, norm="forward"), fft.rfft(x, 3, dim=0, norm="ortho"), fft.ifft(z), fft.fft(z, dim=0),
            fft.ifft(x[:, :5], norm="forward"), (z * z.conj() - z.pow(2)) / 16, x[:, :6] * z + 1, z[0] / z[1], -z / 2,
            torch.complex(x[:, :2], x[0, :1]), torch.view_as_complex(x.view(2, 10, 2)),
        ]
        return [*map(torch.view_as_real, [y.resolve_conj() for y in complexes]), torch.cat(windows) * x[0, 0], seen + 0,
                z.abs(), z.imag, z[:, 1:5].angle(), fft.irfft(z), fft.irfft(z, 7, norm="ortho")]
    return Net(run), [(2, 20)]


def quantized():
    def run(m, x):
        ops = torch.ops.quantized_decomposed
        grid = (0.03, -5, -128, 127, torch.int8)
        rounded = ops.dequantize_per_tensor(ops.quantize_per_tensor(x, *grid), *grid)
        weights = ops.dequantize_per_channel(m.integers, m.scales, None, 0, -127, 127, torch.int8)
        narrow = torch.fake_quantize_per_channel_affine(m.dense.weight, m.scales * 9, m.zeros, 0, -8, 7)
        return F.linear(rounded, weights), F.linear(torch.fake_quantize_per_tensor_affine(x, 0.1, 3, 0, 15), narrow)
    return Net(run, integers=torch.randint(-127, 128, (2, 4), dtype=torch.int8), scales=torch.tensor([0.01, 0.02]),
               zeros=torch.zeros(2, dtype=torch.int32), dense=nn.Linear(4, 2)), [(2, 4)]


def stateful():
    def run(m, x):
        y = m.history.sum(0) * m._gain
        m.history.copy_(torch.cat([m.history[1:], x]))
        m.total[1:] += m.count
        m.count.add_(1)
        m.unread.add_(1)
        return y, x + m.total
    return Net(run, history=torch.randn(3, 2), total=torch.zeros(2), count=torch.ones(()), unread=torch.zeros(1),
               _gain=torch.randn(2)), [(1, 2)]


def storage():
    def run(m, x):
        halves = torch.cond(x.sum() > 0, lambda t: t * m.shared[0], lambda t: t - 1, (x,))
        return halves, x * m.narrow.float(), x + m.brain.float(), x * m.wide.float(), x + m.shared[1], x - m.column
    shared = torch.randn(2, 2)
    return Net(run, narrow=torch.randn(2).half(), brain=torch.randn(2).bfloat16(), wide=torch.randn(2).double(),
               shared=shared, column=shared[:, 1]), [(1, 2)]


def dynamic():
    def run(m, x):
        batch, _, steps = x.shape
        y = m.conv(x).relu_()
        return y.view(batch, -1), y[..., : steps // 2] * steps**-0.5 + torch.arange(steps // 2)
    sizes = {0: torch.export.Dim.DYNAMIC, 2: torch.export.Dim.DYNAMIC(min=5, max=20)}
    return Net(run, conv=nn.Conv1d(2, 2, 1)), [(3, 2, 8)], {"x": sizes}


def refused():
    def run(m, x):
        return m.norm(x), torch.special.i0(x), x.lgamma(), F.max_pool1d(x, 2, return_indices=True)[1], m.drop(x)
    return Net(run, norm=nn.BatchNorm1d(2), drop=nn.Dropout()), [(1, 2, 4)]


def saved(program):
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            for key in ("stack_trace", "from_node", "source_fn_stack"):  # they hold this machine's paths
                node.meta.pop(key, None)
    program.example_inputs = None
    file = io.BytesIO()
    torch.export.save(program, file)
    return file.getvalue()


def write(case):
    torch.manual_seed(1)
    model, shapes, *dynamic_shapes = case()
    for name, tensor in model.state_dict().items():
        if name.endswith(("running_var", "running_mean", "weight", "bias")) and tensor.dim() == 1:
            tensor.uniform_(0.3, 1.2)
    model.train(case is refused)
    inputs = tuple(torch.randn(shape) for shape in shapes)
    program = torch.export.export(copy.deepcopy(model), inputs, dynamic_shapes=(dynamic_shapes or [None])[0])
    files = {"core.pt2": saved(program.run_decompositions()), "model.pt2": saved(program)}
    if case is dynamic:
        inputs = (torch.randn(1, 2, 6),)
    model(*inputs)
    for kind, tensors in (("input", inputs), ("output", torch.utils._pytree.tree_leaves(model(*inputs)))):
        for index, tensor in enumerate(tensors):
            file = io.BytesIO()
            np.save(file, tensor.detach().contiguous().numpy())
            files[f"{kind}_{index}.npy"] = file.getvalue()
    with zipfile.ZipFile(HERE / f"{case.__name__}.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)


CASES = [arithmetic, activations, movement, indexing, in_place, reductions, matrices, convolution, pooling, sampling,
         normalization, recurrent, attention, spectra, quantized, stateful, storage, dynamic, refused]

if __name__ == "__main__":
    for chosen in CASES:
        if chosen.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            write(chosen)
