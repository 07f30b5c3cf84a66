"""Trying a model before it plays: finding what its outputs mean, and refusing it if it would not play as trained."""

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
"""A network whose values go beyond plus or minus this is refused. Lesser excesses are clipped."""
_TOWER_POSITIONS = 64
"""The positions on which a residual network is tried. They are few, as such networks are registered by the hundred."""
_POSITIONS_TO_TRY = 4
_CPU = torch.device("cpu")
_DEFAULTS = ReadOptions()
_COMMON_SIZES = (1, 2, 3, 4, 8, 10, 16, 32, 64, 100, 128, 256, 512)


def checked(model: Model, options: ReadOptions = _DEFAULTS, run_layout: Layout | None = None) -> Model:
    """Return the model as it is to be stored: `settled`, and exported if it is a module."""
    model = settled(model, options, run_layout)
    if model.module is None:
        return model
    limits.check_parameters(model.parameters)
    program = export_like_last(model.module, model.layout, model.code_key)
    if program and _mismatch(exported := model.exported(program)) is None:
        return exported
    if cause := _mismatch(exported := model.exported()):
        raise ArenaError(
            f"exported, it does not compute what it does itself ({cause}); keep `forward` to torch's operations"
        )
    return exported


def _mismatch(model: Model) -> str | None:
    assert model.probe_outputs is not None
    with neutral_state(), torch.no_grad():
        return guard.mismatch(
            ExportedModel(model, _CPU).rows, model.probe_outputs, model.layout, guard.KERNEL_TOLERANCE
        )


def settled(model: Model, options: ReadOptions = _DEFAULTS, run_layout: Layout | None = None) -> Model:
    """Return the model with its heads and conventions in its layout, notes on them, and its probe outputs.

    Args:
        model: The model as it was read.
        options: What the user declares.
        run_layout: The layout of an earlier checkpoint of its run, whose conventions it has unless they are declared.

    Raises:
        ArenaError: If they are in doubt, or if it would not play as it was trained.
    """
    usual_side: ValueFor = "mover"
    if model.is_settled:
        options = _with_stored_conventions(options, model)
    elif run_layout and run_layout.conventions and run_layout.encoding == model.layout.encoding:
        options, usual_side = _with_forms_of_run(options, run_layout.conventions), run_layout.conventions.value_for
    if model.layout.is_program:
        with neutral_state(), torch.no_grad(), refusing_calls_to(model.original):
            model = _settled_program(model, options, usual_side)
    else:
        with exact_fp32(_CPU), torch.no_grad():
            model = _settled_tower(model, options, usual_side)
    return dataclasses.replace(model, is_settled=True, original=None)


def _with_stored_conventions(options: ReadOptions, model: Model) -> ReadOptions:
    known = model.layout.conventions or Conventions()
    return options | {
        "policy_form": options.get("policy_form") or known.policy_form,
        "value_form": options.get("value_form") or known.value_form,
        "value_for": options.get("value_for") or known.value_for,
    }


def _with_forms_of_run(options: ReadOptions, run: Conventions) -> ReadOptions:
    """Declare those of the run's forms that are not found anyway."""
    return options | {
        "policy_form": options.get("policy_form") or (None if run.policy_form == "logits" else run.policy_form),
        "value_form": options.get("value_form") or (None if run.value_form in ("signed", "wdl") else run.value_form),
    }


def _chooses_heads(options: ReadOptions) -> bool:
    return options.get("policy") is not None or options.get("value") is not None


def _settled_tower(model: Model, options: ReadOptions, usual_side: ValueFor) -> Model:
    """A residual network's heads are known, but its value may have been trained to another convention."""
    if _chooses_heads(options) or options.get("policy_form") not in (None, "logits"):
        flags = f"{option('policy')}, {option('value')} and {option('policy_form')}"
        raise ArenaError(f"the heads of a {model.layout.as_usual()} are known; {flags} are for your own architecture")
    if options.get("inputs") not in (None, "reference-1" if model.layout.encoding == "reference" else None):
        raise ArenaError(
            f"the inputs of a {model.layout.as_usual()} are known; {option('inputs')} is for your own architecture"
        )
    tower = model.tower().eval()

    def settle(values: Tensor) -> Conventions | None:
        return conventions.settle(
            None, values, "value", options, ChanceTest(model.layout, tower.parameters), usual_side
        )

    try:  # A settled model has all its conventions declared, and zeros suggest no other.
        found = settle(torch.zeros(1) if model.is_settled else _tower_values(tower, _TOWER_POSITIONS))
    except conventions.ConventionInDoubt:  # So few positions can mislead, and all of them decide.
        found = settle(_tower_values(tower, len(decided_positions().states)))
    check_finite(rows := tower_rows(tower, probe_states(model.layout.reads_setup), found))
    return dataclasses.replace(
        model, layout=msgspec.structs.replace(model.layout, conventions=found), probe_outputs=rows
    )


def _tower_values(tower: Tower, count: int) -> Tensor:
    values: Tensor = tower(*map(torch.from_numpy, tower.encode(decided_positions().states[:count]))).value
    return values


def _settled_program(model: Model, options: ReadOptions, usual_side: ValueFor) -> Model:
    program, inputs = ExportedModel(model, _CPU), options.get("inputs") or model.layout.inputs
    batch = varied_positions().batch(inputs)

    def record(**found: object) -> None:
        program.layout = msgspec.structs.replace(program.layout, **found)

    record(inputs=inputs)
    _check_inputs(program, inputs)
    if not model.is_settled:
        record(max_batch=_unstated_batch_limit(program, batch))
    count = max(program.smallest_batch, min(program.batch_size, 16))
    outputs = program.outputs(_of_size(batch, count))
    if model.is_settled and not _chooses_heads(options):
        heads = model.layout.outputs or usual_heads(outputs, count)
    else:
        heads = choose_heads(outputs, count, options)
    if heads != model.layout.outputs:
        record(outputs=None if _are_usual(heads, outputs, count) else heads)
    policy, value = repeatable_heads(program, model, batch)
    if not ((policy < torch.inf).all() and value.isfinite().all()):
        raise ArenaError("the network's output holds NaN or infinity, other than the −inf of a masked logit")
    decided_values = None if heads.value is None else program(decided_positions().batch(inputs))[1]
    varied_policies = None if heads.policy is None else policy
    chance = ChanceTest(program.layout, program.parameters)
    record(
        conventions=conventions.settle(varied_policies, decided_values, heads.value or "", options, chance, usual_side)
    )
    # A stored file that is registered elsewhere is still held to what the original gave. ONNX tools keep the
    # metadata of a file whose graph they change, so there the outputs may be another network's.
    is_as_stored = (
        model.probe_outputs is not None and program.layout == model.layout and model.layout.encoding != "onnx"
    )
    rows = model.probe_outputs if is_as_stored else program.rows(probe_states())
    notes = [*_notes_on_heads(heads, outputs), *_notes_on_range(policy, value, program.layout.conventions)]
    is_exported_by_arena = model.module is not None or (model.layout.encoding == "export" and digest_in(model.program))
    digest = None if is_exported_by_arena else program.digest()
    model = dataclasses.replace(
        model, layout=program.layout, notes=(*model.notes, *notes), digest=digest, probe_outputs=rows
    )
    return model.stating_layout()


def _check_inputs(program: ExportedModel, inputs: Inputs) -> None:
    """Refuse a program that cannot take these inputs, but can take others. Later checks explain any other failure."""

    def takes(inputs: Inputs) -> bool:
        batch = varied_positions().first(_POSITIONS_TO_TRY).batch(inputs)
        return any(
            _takes(program, batch, size) for size in (max(program.smallest_batch, len(batch)), program.smallest_batch)
        )

    if not takes(inputs) and (fitting := [other for other in INPUTS if takes(other)]):
        remedy = " or ".join(f"{option('inputs', other)} for {INPUTS[other]}" for other in fitting)
        raise ArenaError(f"it cannot take the inputs `{inputs}`, which are {INPUTS[inputs]}; give {remedy}")


def _takes(program: ExportedModel, batch: Tensor, size: int) -> bool:
    """Whether it gives some output with a row for each of `size` such positions."""
    try:
        outputs = named_outputs(program.outputs(_of_size(batch, size)))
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
    return [f"it plays with {heads}, and leaves out {quoted(unused)}"] if unused else []


def _notes_on_range(policy: Tensor, value: Tensor, found: Conventions | None) -> list[str]:
    policy, value = conventions.converted(policy, value, found)
    if (largest := float(value.abs().max())) > MAX_VALUE:
        raise ArenaError(f"its values reach {largest:.3g}, but must lie between −1 and 1; end the value head with tanh")
    notes = {
        "it has no policy, so its search gives every action the same prior": not policy.any(),
        "it has no value, so its search goes by its policy and by the wins that it sees": not value.any(),
        f"its values reach {largest:.2f}, and are clipped to between −1 and 1": largest > 1.01,
    }
    return [note for note, holds in notes.items() if holds]


def _unstated_batch_limit(program: ExportedModel, batch: Tensor) -> int | None:
    """The largest batch that the program takes, found by trial. None if it has no limit, or states it as exports do."""

    def fails(size: int) -> bool:
        return not _takes(program, batch, size)

    if program.exported:
        taken = [program.smallest_batch] if program.smallest_batch == program.largest_batch else []
    else:
        largest = len(batch) if program.layout.encoding == "onnx" else MAX_BATCH  # ONNX runs only on the CPU.
        taken = [size for size in _COMMON_SIZES if size < largest and not fails(size)] if fails(largest) else []
    if len(taken) == 1:
        raise ArenaError(
            f"its batch size is fixed at {taken[0]}; "
            "let the first dimension vary, as with `dynamic_shapes` and `reshape(x.size(0), …)`"
        )
    return bisect.bisect_left(range(MAX_BATCH), True, lo=taken[-1], key=fails) - 1 if taken else None


def _of_size(batch: Tensor, size: int) -> Tensor:
    """A new batch of `size` positions, which repeats these as often as needed."""
    return batch[torch.arange(size) % len(batch)]
