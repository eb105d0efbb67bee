"""As make.py, for PyTorch. Needs torch and torchaudio. Run it in this folder."""

import numpy as np
import torch
from torchaudio import transforms

samples = torch.from_numpy(np.load("samples.npy"))


class LogPower(torch.nn.Module):
    def forward(self, x):
        spectra = torch.stft(x, 64, 50, 40, torch.hamming_window(40), return_complex=True)
        return torch.log(torch.view_as_real(spectra).pow(2).sum(-1) + 1e-4)


def torch_case(name, module, decomposed=False):
    program = torch.export.export(module, (samples,))
    program = program.run_decompositions() if decomposed else program
    for node in program.graph.nodes:
        for key in ("stack_trace", "from_node", "source_fn_stack"):  # they hold this machine's paths
            node.meta.pop(key, None)
    program.example_inputs = None
    torch.export.save(program, name)
    np.save(f"{name}.npy", module(samples).numpy().ravel())


mel = {"n_fft": 64, "win_length": 50, "hop_length": 45, "n_mels": 8}
decibels = torch.nn.Sequential(transforms.MelSpectrogram(8000, **mel), transforms.AmplitudeToDB(top_db=40))
magnitudes = transforms.Spectrogram(32, hop_length=70, pad=3, power=1, normalized=True)
torch_case("log_power.pt2", LogPower())
torch_case("magnitudes.pt2", torch.nn.Sequential(magnitudes, transforms.AmplitudeToDB("magnitude")))
torch_case("decibels.pt2", decibels)
torch_case("mfcc.pt2", transforms.MFCC(8000, 5, melkwargs=mel))
torch_case("mfcc_core.pt2", transforms.MFCC(8000, 5, log_mels=True, melkwargs=mel), decomposed=True)
