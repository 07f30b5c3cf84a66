"""Validating a model before it plays: determining what its outputs mean, and rejecting it if it would play wrongly."""

import bisect
import dataclasses
from contextlib import suppress

import msgspec
import torch
from torch import Tensor

from players.networks.backends.devices import exact_fp32
from players.networks.backends.outputs import check_finite
from players.networks.backends.plain import tower_rows
from players.networks.builtin.tower import Tower
from players.networks.checkpoints import limits
from players.networks.checkpoints.names import quoted
from players.networks.custom.copying import OriginalWasCalled, refusing_calls_to
from players.networks.custom.exported_files import digest_in
from players.networks.custom.exported_model import MAX_BATCH, ExportedModel
from players.networks.custom.exporting import export_like_last
from players.networks.custom.torch_state import neutral_state
from players.networks.encoding.inputs import INPUTS
from players.networks.layout import Conventions, Heads, Inputs, Layout, ValueFor
from players.networks.model import Model
from players.networks.options import ReadOptions
from players.networks.validation import conventions, guard
from players.networks.validation.conventions import ChanceTest
from players.networks.validation.heads import choose_heads, named_outputs, usual_heads
from players.networks.validation.probes import probe_states
from players.networks.validation.repeatability import repeatable_heads
from players.networks.validation.trial_positions import decided_positions, varied_positions
from referee.support.errors import ArenaError
from referee.support.suggestions import option

MAX_VALUE = 2.0
"""A network is rejected if its value output exceeds this magnitude. Smaller excesses beyond ±1 are clipped."""
_TOWER_POSITIONS = 64
"""The number of test positions on which a network with a built-in residual architecture is first validated.

It is small, since users register hundreds of such networks at a time.
"""
_POSITIONS_TO_TRY = 4
_CPU = torch.device("cpu")
_DEFAULTS = ReadOptions()
_COMMON_SIZES = (1, 2, 3, 4, 8, 10, 16, 32, 64, 100, 128, 256, 512)


def checked(model: Model, options: ReadOptions = _DEFAULTS, run_layout: Layout | None = None) -> Model:
    """Validate a model with `settled`, and export it if it is an in-memory module, so that it is ready to be stored.

    The arguments are those of `settled`.

    Raises:
        ArenaError: If validation fails, or if the module cannot be exported to a graph that gives the same outputs.
    """
    model = settled(model, options, run_layout)
    if model.module is None:
        return model
    limits.check_parameters(model.parameters)
    from_cache = export_like_last(model.module, model.layout, model.code_key)
    if from_cache and _mismatch(exported := model.exported(from_cache)) is None:
        return exported
    if cause := _mismatch(exported := model.exported()):
        raise ArenaError(
            f"the exported network does not match the original module ({cause}); use only torch operations in `forward`"
        )
    return exported


def _mismatch(model: Model) -> str | None:
    """Describe how an exported model differs from the original module on the fixed test positions, or return None."""
    assert model.probe_outputs is not None
    with neutral_state(), torch.no_grad():
        return guard.mismatch(
            ExportedModel(model, _CPU).rows, model.probe_outputs, model.layout, guard.KERNEL_TOLERANCES["fp32"]
        )


def settled(model: Model, options: ReadOptions = _DEFAULTS, run_layout: Layout | None = None) -> Model:
    """Validate a model by running it, and determine which outputs are its policy and value, and what they mean.

    Their meaning, such as which side the value is for, is called the *output conventions*.

    Args:
        model: The model as it was read.
        options: The inputs, heads and conventions that the user declared.
        run_layout: The layout of an earlier checkpoint from the same training run. Its conventions are the defaults for
            any that the user did not declare.

    Returns:
        A copy of the model with the heads and conventions in its layout, notes about them, and its outputs on fixed
        test positions (`probe_outputs`).

    Raises:
        ArenaError: If the heads or conventions are ambiguous, or the model would not play as it was trained to.
    """
    usual_side: ValueFor = "mover"
    if model.is_settled:
        options = _with_stored_conventions(options, model)
    elif run_layout and run_layout.conventions and run_layout.encoding == model.layout.encoding:
        options, usual_side = _with_forms_of_run(options, run_layout.conventions), run_layout.conventions.value_for
    if model.layout.is_exported:
        with neutral_state(), torch.no_grad(), refusing_calls_to(model.original):
            model = _settled_custom(model, options, usual_side)
    else:
        with exact_fp32(_CPU), torch.no_grad():
            model = _settled_tower(model, options, usual_side)
    return dataclasses.replace(model, is_settled=True, original=None)


def _with_stored_conventions(options: ReadOptions, model: Model) -> ReadOptions:
    """Fill in any omitted `policy_form`, `value_form` and `value_for` options from what is stored with the model."""
    known = model.layout.conventions or Conventions()
    return options | {
        "policy_form": options.get("policy_form") or known.policy_form,
        "value_form": options.get("value_form") or known.value_form,
        "value_for": options.get("value_for") or known.value_for,
    }


def _with_forms_of_run(options: ReadOptions, run: Conventions) -> ReadOptions:
    """Fill in omitted `policy_form` and `value_form` options from an earlier checkpoint of the same training run.

    Only that checkpoint's non-default settings are copied.
    """
    return options | {
        "policy_form": options.get("policy_form") or (None if run.policy_form == "logits" else run.policy_form),
        "value_form": options.get("value_form") or (None if run.value_form in ("signed", "wdl") else run.value_form),
    }


def _chooses_heads(options: ReadOptions) -> bool:
    return options.get("policy") is not None or options.get("value") is not None


def _settled_tower(model: Model, options: ReadOptions, usual_side: ValueFor) -> Model:
    """Validate a built-in residual network, and determine how to interpret its value output.

    Its heads are known, but the value may have an unusual range or be for another side. See `settled` for the
    arguments.
    """
    if _chooses_heads(options) or options.get("policy_form") not in (None, "logits"):
        flags = f"{option('policy')}, {option('value')} and {option('policy_form')}"
        raise ArenaError(f"the heads of a {model.layout.as_usual()} are fixed; {flags} apply only to custom networks")
    if options.get("inputs") not in (None, "reference-1" if model.layout.encoding == "reference" else None):
        raise ArenaError(
            f"the inputs of a {model.layout.as_usual()} are fixed; {option('inputs')} applies only to custom networks"
        )
    tower = model.tower().eval()

    def settle(values: Tensor) -> Conventions | None:
        return conventions.settle(
            None, values, "value", options, ChanceTest(model.layout, tower.parameters), usual_side
        )

    try:  # A settled model's conventions are all declared, so pass a dummy value of zero, which contradicts none.
        found = settle(torch.zeros(1) if model.is_settled else _tower_values(tower, _TOWER_POSITIONS))
    except conventions.ConventionInDoubt:  # A small sample can mislead, so decide again with all positions.
        found = settle(_tower_values(tower, len(decided_positions().states)))
    check_finite(rows := tower_rows(tower, probe_states(model.layout.reads_setup), found))
    return dataclasses.replace(
        model, layout=msgspec.structs.replace(model.layout, conventions=found), probe_outputs=rows
    )


def _tower_values(tower: Tower, count: int) -> Tensor:
    """Return a residual network's values [count] on the first `count` test positions with known game results."""
    values: Tensor = tower(*map(torch.from_numpy, tower.encode(decided_positions().states[:count]))).value
    return values


def _settled_custom(model: Model, options: ReadOptions, usual_side: ValueFor) -> Model:
    """Validate a user-defined network, as `settled` describes.

    This finds its largest batch size, its policy and value outputs and their meaning, and checks that it is
    deterministic.
    """
    loaded, inputs = ExportedModel(model, _CPU), options.get("inputs") or model.layout.inputs
    batch = varied_positions().batch(inputs)

    def record(**found: object) -> None:
        loaded.layout = msgspec.structs.replace(loaded.layout, **found)

    record(inputs=inputs)
    _check_inputs(loaded, inputs)
    if not model.is_settled:
        record(max_batch=_unstated_batch_limit(loaded, batch))
    count = max(loaded.smallest_batch, min(loaded.batch_size, 16))
    outputs = loaded.outputs(_of_size(batch, count))
    if model.is_settled and not _chooses_heads(options):
        heads = model.layout.outputs or usual_heads(outputs, count)
    else:
        heads = choose_heads(outputs, count, options)
    if heads != model.layout.outputs:
        record(outputs=None if _are_usual(heads, outputs, count) else heads)
    policy, value = repeatable_heads(loaded, model, batch)
    if not ((policy < torch.inf).all() and value.isfinite().all()):
        raise ArenaError("the network's output holds NaN or infinity, other than the −inf of a masked logit")
    decided_values = None if heads.value is None else loaded(decided_positions().batch(inputs))[1]
    varied_policies = None if heads.policy is None else policy
    chance = ChanceTest(loaded.layout, loaded.parameters)
    record(
        conventions=conventions.settle(varied_policies, decided_values, heads.value or "", options, chance, usual_side)
    )
    # If a stored file is registered again, keep the original network's outputs for later checks. ONNX is an exception:
    # ONNX tools keep a file's metadata when they change its graph, so the stored outputs may be another network's.
    is_as_stored = model.probe_outputs is not None and loaded.layout == model.layout and model.layout.encoding != "onnx"
    rows = model.probe_outputs if is_as_stored else loaded.rows(probe_states())
    notes = [*_notes_on_heads(heads, outputs), *_notes_on_range(policy, value, loaded.layout.conventions)]
    is_exported_by_arena = model.module is not None or (
        model.layout.encoding == "export" and digest_in(model.exported_bytes)
    )
    digest = None if is_exported_by_arena else loaded.digest()
    model = dataclasses.replace(
        model, layout=loaded.layout, notes=(*model.notes, *notes), digest=digest, probe_outputs=rows
    )
    return model.stating_layout()


def _check_inputs(loaded: ExportedModel, inputs: Inputs) -> None:
    """Raise `ArenaError` if the network fails on this input encoding but accepts another one.

    A network that fails on every encoding passes here, and a later check reports its error.
    """

    def takes(inputs: Inputs) -> bool:
        batch = varied_positions().first(_POSITIONS_TO_TRY).batch(inputs)
        return any(
            _takes(loaded, batch, size) for size in (max(loaded.smallest_batch, len(batch)), loaded.smallest_batch)
        )

    if not takes(inputs) and (fitting := [other for other in INPUTS if takes(other)]):
        remedy = " or ".join(f"{option('inputs', other)} for {INPUTS[other]}" for other in fitting)
        raise ArenaError(f"the network cannot take the inputs `{inputs}`, which are {INPUTS[inputs]}; give {remedy}")


def _takes(loaded: ExportedModel, batch: Tensor, size: int) -> bool:
    """Return whether the network runs on `batch` [N, ...] resized to `size` rows, and gives an output with
    `size` rows.
    """
    try:
        outputs = named_outputs(loaded.outputs(_of_size(batch, size)))
    except OriginalWasCalled:
        raise
    except ArenaError:
        return False
    return any(tensor.shape[:1] == (size,) for tensor in outputs.values())


def _are_usual(heads: Heads, outputs: object, count: int) -> bool:
    with suppress(ArenaError):
        return heads == usual_heads(outputs, count)
    return False


def _notes_on_heads(heads: Heads, outputs: object) -> list[str]:
    unused = [name for name in named_outputs(outputs) if name not in (heads.policy, heads.value)]
    return [f"the network plays with {heads}, and its other outputs are ignored: {quoted(unused)}"] if unused else []


def _notes_on_range(policy: Tensor, value: Tensor, found: Conventions | None) -> list[str]:
    """Check the range of a network's values, and return notes on a missing head or on values that will be clipped.

    Args:
        policy: The raw policy output [N, 61].
        value: The raw value output, [N] or [N, 3].
        found: The network's conventions, or None for the defaults.

    Raises:
        ArenaError: If a converted value exceeds `MAX_VALUE` in magnitude.
    """
    policy, value = conventions.converted(policy, value, found)
    if (largest := float(value.abs().max())) > MAX_VALUE:
        raise ArenaError(
            f"the network's values reach {largest:.3g}, but must lie between −1 and 1; end the value head with tanh"
        )
    notes = {
        "the network has no policy, so its search gives every action the same prior": not policy.any(),
        "the network has no value, so its search relies on the policy and on wins found in the tree": not value.any(),
        f"the network's values reach {largest:.2f}, and are clipped to between −1 and 1": largest > 1.01,
    }
    return [note for note, holds in notes.items() if holds]


def _unstated_batch_limit(loaded: ExportedModel, batch: Tensor) -> int | None:
    """Find the largest batch size that a network accepts, by trying batches that are made from `batch` [N, ...].

    Returns:
        The limit, or None if none was found or the file declares its own, as `torch.export` files do.

    Raises:
        ArenaError: If the network accepts only one batch size.
    """

    def fails(size: int) -> bool:
        return not _takes(loaded, batch, size)

    if loaded.exported:
        taken = [loaded.smallest_batch] if loaded.smallest_batch == loaded.largest_batch else []
    else:
        largest = len(batch) if loaded.layout.encoding == "onnx" else MAX_BATCH  # ONNX runs only on the CPU.
        taken = [size for size in _COMMON_SIZES if size < largest and not fails(size)] if fails(largest) else []
    if len(taken) == 1:
        raise ArenaError(
            f"the network's batch size is fixed at {taken[0]}; "
            "make the first dimension dynamic, for example with `dynamic_shapes` and `reshape(x.size(0), …)`"
        )
    return bisect.bisect_left(range(MAX_BATCH), True, lo=taken[-1], key=fails) - 1 if taken else None


def _of_size(batch: Tensor, size: int) -> Tensor:
    """Return a new batch [size, ...] made by repeating or truncating the rows of `batch` [N, ...]."""
    return batch[torch.arange(size) % len(batch)]
