"""ELMo as its formulas read, a token and a step at a time, from AllenNLP's two files.

It shares no code with firth. Tests take it as an oracle, and the benchmark as a baseline.
"""

import json
import math

import h5py
import torch
from torch.nn import functional


class PlainELMo:
    def __init__(self, folder, dtype=torch.float32):
        options = json.loads((folder / "options.json").read_text())
        self.lstm, self.cnn, self.weights = options["lstm"], options["char_cnn"], {}

        def keep(name, item):
            if isinstance(item, h5py.Dataset):
                self.weights[name] = torch.tensor(item[...], dtype=dtype, requires_grad=True)

        with h5py.File(folder / "weights.hdf5") as file:
            file.visititems(keep)

    def characters(self, sentences):
        """(sentences, longest + 2, characters), with a mark at either end of each sentence."""
        width, longest = self.cnn["max_characters_per_token"], max(map(len, sentences))

        def spelled(codes):
            return [258, *codes, 259, *[260] * (width - 2 - len(codes))]

        rows = []
        for sentence in sentences:
            words = [[256], *(word.encode()[: width - 2] for word in sentence), [257]]
            rows.append([spelled(word) for word in words + [[]] * (longest - len(sentence))])
        return torch.tensor(rows)

    def tokens(self, characters):
        w, pooled = self.weights, []
        embedded = functional.embedding(characters.flatten(0, 1), w["char_embed"]).transpose(1, 2)
        for at in range(len(self.cnn["filters"])):
            kernel = w[f"CNN/W_cnn_{at}"][0].permute(2, 1, 0)
            highest = functional.conv1d(embedded, kernel, w[f"CNN/b_cnn_{at}"]).max(dim=2).values
            pooled.append(getattr(torch, self.cnn["activation"])(highest))
        x = torch.cat(pooled, dim=1)
        for at in range(self.cnn["n_highway"]):
            gate, new = (
                x @ w[f"CNN_high_{at}/W_{part}"] + w[f"CNN_high_{at}/b_{part}"]
                for part in ("carry", "transform")
            )
            x = gate.sigmoid() * new.relu() + (1 - gate.sigmoid()) * x
        return (x @ w["CNN_proj/W_proj"] + w["CNN_proj/b_proj"]).unflatten(0, characters.shape[:2])

    def layer(self, inputs, lengths, direction, number):
        name = f"RNN_{direction}/RNN/MultiRNNCell/Cell{number}/LSTMCell/"
        joint, bias, projection = (self.weights[name + part] for part in ("W_0", "B", "W_P_0"))
        cell_clip, clip = (self.lstm[key] or math.inf for key in ("cell_clip", "proj_clip"))
        c, h = (inputs.new_zeros(len(inputs), size) for size in projection.shape)
        steps, outputs = list(enumerate(inputs.unbind(1))), []
        for step, x in steps[::-1] if direction else steps:
            i, j, f, o = (torch.cat([x, h], dim=1) @ joint + bias).chunk(4, dim=1)
            c = ((f + 1).sigmoid() * c + i.sigmoid() * j.tanh()).clamp(-cell_clip, cell_clip)
            h = ((o.sigmoid() * c.tanh()) @ projection).clamp(-clip, clip)
            is_real = (step < lengths + 2)[:, None]
            c, h = c * is_real, h * is_real
            outputs.append(h)
        return torch.stack(outputs[::-1] if direction else outputs, dim=1)

    def __call__(self, sentences):
        """(layers, sentences, longest + 2, both directions), the marks included."""
        lengths = torch.tensor(list(map(len, sentences)))
        tokens, both = self.tokens(self.characters(sentences)), []
        for direction in (0, 1):
            layers = [tokens]
            for number in range(self.lstm["n_layers"]):
                output = self.layer(layers[-1], lengths, direction, number)
                is_skipped = number and self.lstm["use_skip_connections"]
                layers.append(output + layers[-1] if is_skipped else output)
            both.append(torch.stack(layers))
        return torch.cat(both, dim=3)

    def embed_tokens(self, sentences):
        layers = self(sentences)
        return [layers[:, at, 1 : 1 + len(sentence)] for at, sentence in enumerate(sentences)]
