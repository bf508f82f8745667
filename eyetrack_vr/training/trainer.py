"""The training loop, with checkpoints."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import torch
from tqdm import tqdm

from eyetrack_vr.errors import InputError
from eyetrack_vr.files import replacing
from eyetrack_vr.optics.rig import Rig, rig_to_dict
from eyetrack_vr.training.labelled import Label
from eyetrack_vr.training.losses import collate
from eyetrack_vr.training.recipes import make_recipe
from eyetrack_vr.training.samples import SampleStream
from eyetrack_vr.training.weights import export_onnx, load_onnx_weights

CHECKPOINT_EVERY = 250
WARM_UP_STEPS = 100
COOL_DOWN_SHARE = 0.7


class Plan(NamedTuple):
    architecture: str
    rig: Rig
    labels: Sequence[Label]
    labelled_share: float
    steps: int
    seed: int
    start_from: Path | None = None
    rate: float = 1.0  # of learning, as a share of the rate from scratch

    def fingerprint(self) -> str:
        labels = [(label.path.name, label.pupil_px.tolist(), label.glints_px.tolist()) for label in self.labels]
        return hashlib.sha256(repr([self.architecture, rig_to_dict(self.rig), labels, self[3:]]).encode()).hexdigest()


def train(plan: Plan, out: Path, *, device: torch.device) -> None:
    """Writes the ONNX file `out`. An interrupted run with the same plan resumes from the checkpoint beside it."""
    cv2.setNumThreads(0)
    torch.manual_seed(plan.seed)
    recipe = make_recipe(plan.architecture, len(plan.rig.leds_mm), device)
    if plan.start_from:
        load_onnx_weights(recipe.network, plan.start_from)

    def rate(step: int) -> float:
        share = min((step + 1) / WARM_UP_STEPS, 1, (1 - step / plan.steps) / COOL_DOWN_SHARE)
        return share * plan.rate

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimiser, rate) for optimiser in recipe.optimisers]
    parts: tuple[Any, ...] = (recipe.network, *recipe.optimisers, *schedules)
    checkpoint, first_step, fingerprint = out.with_suffix(".checkpoint"), 0, plan.fingerprint()
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        if saved["plan"] != fingerprint:
            raise InputError(f"{checkpoint} is from a run with other settings: delete it, or choose another --out")
        first_step = saved["step"]
        for part, state in zip(parts, saved["parts"]):
            part.load_state_dict(state)

    stream, mean_loss = SampleStream(plan.seed, plan.rig, plan.labels, plan.labelled_share), 0.0
    steps = tqdm(range(first_step, plan.steps), initial=first_step, total=plan.steps, unit="step", mininterval=2)
    for step in steps:
        labels = collate(recipe.batch(stream, step), device)
        loss = recipe.loss(recipe.network(labels["image"][:, None]), labels)
        recipe.network.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(recipe.network.parameters(), 10.0, error_if_nonfinite=True)
        for optimiser, schedule in zip(recipe.optimisers, schedules):
            optimiser.step()
            schedule.step()
        mean_loss += (loss.item() - mean_loss) / min(step - first_step + 1, 200)
        steps.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
        if (step + 1) % CHECKPOINT_EVERY == 0:
            with replacing(checkpoint) as scratch:
                states = [part.state_dict() for part in parts]
                torch.save({"plan": fingerprint, "step": step + 1, "parts": states}, scratch)
    export_onnx(recipe.network, out, plan.rig, plan.architecture)
    checkpoint.unlink(missing_ok=True)
