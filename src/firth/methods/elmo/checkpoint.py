"""A checkpoint: an ordinary saved model that also holds the optimizers' state and a position."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch

from firth.corpus import EncodedCorpus
from firth.errors import FirthError
from firth.folder import MANIFEST, check_destination, open_folder, save_folder
from firth.methods.elmo import store
from firth.methods.elmo.model import ContextualModel
from firth.methods.elmo.options import ELMo
from firth.vectors.store import KIND

_FREE_TO_CHANGE = ("checkpoint", "device", "precision", "memory")


@dataclass
class Position:
    """All randomness comes from the seed and the place, so this is all there is to remember."""

    batches: int = 0  # finished in the epoch under way
    losses: list[float] = field(default_factory=list)  # summed, for each epoch begun
    perplexities: list[float | None] = field(default_factory=list)  # for each epoch finished


class Checkpoint:
    def __init__(
        self,
        options: ELMo,
        corpus: EncodedCorpus,
        seed: int,
        optimizers: list[torch.optim.Optimizer],
    ) -> None:
        self.path, self.optimizers = Path(str(options.checkpoint)).expanduser(), optimizers
        digest = hashlib.sha256(json.dumps(corpus.words).encode())
        digest.update(corpus.ids.data)
        settings = {name: v for name, v in asdict(options).items() if name not in _FREE_TO_CHANGE}
        self.identity = settings | {"seed": seed, "corpus": digest.hexdigest()}

    def restore(self, model: ContextualModel) -> Position | None:
        """Bring the model and the optimizers to where this run was left, if it was."""
        if not (self.path / MANIFEST).exists():
            check_destination(self.path, KIND, overwrite=False)
            return None
        with open_folder(self.path, KIND) as saved:
            if "checkpoint" not in saved.manifest:
                raise FirthError(f"{self.path} is a model, not a checkpoint; choose another folder")
            record = saved.manifest["checkpoint"]
            for name, value in self.identity.items():
                if record["run"].get(name) != value:
                    raise FirthError(
                        f"{self.path} is the checkpoint of a run with another {name}; "
                        "repeat that run's settings, or choose another folder"
                    )
            network, softmax, _ = store.restored(saved)
            assert model.softmax and softmax
            model.network.load_state_dict(network.state_dict())
            model.softmax.load_state_dict(softmax.state_dict())
            states = [optimizer.state_dict() for optimizer in self.optimizers]
            for key, value in store.read_tensors(saved, "optimizers").items():
                number, parameter, name = key.split(".")
                state = states[int(number)]["state"].setdefault(int(parameter), {})
                state[name] = value if value.is_floating_point() else value.item()
            for optimizer, state in zip(self.optimizers, states, strict=True):
                optimizer.load_state_dict(state)
            return Position(**record["position"])

    def save(self, model: ContextualModel, position: Position) -> None:
        manifest, contents = store.described(model.network, model.softmax, model.tokenizer)
        manifest["info"] = model.info
        manifest["checkpoint"] = {"run": self.identity, "position": asdict(position)}
        contents["optimizers"] = store.tensor_file(
            {
                f"{number}.{parameter}.{name}": torch.as_tensor(value)
                for number, optimizer in enumerate(self.optimizers)
                for parameter, state in optimizer.state_dict()["state"].items()
                for name, value in state.items()
            }
        )
        save_folder(self.path, KIND, manifest, contents, overwrite=True)
