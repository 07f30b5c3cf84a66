"""Reading a checkpoint into a `Model`: detecting the kind of network, and rejecting unsafe or unsupported files."""

import dataclasses
import io
import re
from pathlib import Path

import torch

from players.networks.backends.devices import exact_fp32
from players.networks.builtin import reference_net
from players.networks.builtin.tower import Tower
from players.networks.checkpoints import limits
from players.networks.checkpoints.containers import ExportedFile, unpacked
from players.networks.checkpoints.contents import Contents, OtherArchitecture, SavedTensor
from players.networks.checkpoints.fitting import fitted
from players.networks.checkpoints.modules import check_modules
from players.networks.checkpoints.names import quoted
from players.networks.checkpoints.opening import open_checkpoint, open_file
from players.networks.checkpoints.reassembly import reassembled
from players.networks.checkpoints.selection import select_network
from players.networks.checkpoints.trusted_pickle import unpickled_module
from players.networks.custom.classes import NetworkClass
from players.networks.custom.exported_files import stated_layout
from players.networks.custom.rebuilding import rebuild
from players.networks.custom.torch_state import neutral_state
from players.networks.layout import METADATA_KEY, Layout, layout_in
from players.networks.model import Model, empty_tower
from players.networks.options import ReadOptions, network_class
from players.networks.validation import stored_outputs
from records.files.database_files import open_input
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import option

_DEFAULTS = ReadOptions()


def read_model(path: Path, options: ReadOptions = _DEFAULTS, key: str | None = None) -> Model:
    """Read the model in a checkpoint.

    Pass the result to `checks.settled` before it plays, to determine what its outputs mean.

    Args:
        path: A checkpoint file, a folder of shards, or the index file of a set of shards.
        options: The user's options for reading the model.
        key: Which network to read if the checkpoint holds several.

    Raises:
        ArenaError: If the checkpoint is unreadable, holds no supported network, or needs the `trust` option.
    """
    try:
        with exact_fp32(torch.device("cpu")), open_checkpoint(path) as opened:
            if class_ := network_class(options):
                return _model_of_class(opened, class_, options, key)
            try:
                return _model_in(opened, options, key, path.parent)
            except OtherArchitecture as error:
                is_whole_module = isinstance(opened, Contents) and bool(opened.modules) and path.is_file()
                if not (options.get("trust") and is_whole_module):
                    remedy = f"if it is a custom network, give its class with {option('class_', 'MODULE:NAME')}"
                    if is_whole_module:
                        remedy += f", or pass {option('trust', True)} to load the pickled module"
                    raise ArenaError(f"{error}; {remedy}") from None
        with neutral_state(), open_input(path) as file:
            return Model.of(*unpickled_module(unpacked(file), key))
    except OSError as error:
        raise ArenaError(one_line(error)) from None
    except ArenaError as error:
        raise ArenaError(f"{path}: {error}") from None


def parse_model(data: bytes, *, trust: bool = False, gated: bool | None = None, key: str | None = None) -> Model:
    """Read a model from the contents of a single checkpoint file. The keywords mean the same as in `read_model`."""
    return _model_in(open_file(io.BytesIO(data)), ReadOptions(trust=trust, gated=gated), key, None)


def _model_of_class(
    opened: Contents | ExportedFile, class_: NetworkClass, options: ReadOptions, key: str | None
) -> Model:
    """Build a custom network from its class, and load the checkpoint's weights into it."""
    if options.get("gated") or isinstance(opened, ExportedFile):
        what = f"with {option('gated', True)}" if options.get("gated") else "with an already exported model"
        raise ArenaError(f"{option('class_')} cannot be used {what}; leave it out")
    rebuilt = rebuild(class_, opened, key, options.get("inputs") or "observation")
    return dataclasses.replace(Model.of(rebuilt.module, rebuilt.notes), code_key=rebuilt.code_key)


def _model_in(opened: Contents | ExportedFile, options: ReadOptions, key: str | None, folder: Path | None) -> Model:
    """Read a model whose Python class is not needed: an exported model, an arena file or a PathogenEngine
    checkpoint.
    """
    if isinstance(opened, Contents) and not opened.metadata.get(METADATA_KEY):
        model = _reference_model(opened, options.get("gated"), key)
    elif key is not None:
        raise ArenaError(f"the file holds only one network, so there is nothing to choose; leave out {option('key')}")
    elif isinstance(opened, Contents):
        model = _arena_model(opened)
    else:
        model = _exported_model(opened, options.get("trust", False), folder)
    if options.get("gated") and not model.layout.gated:
        raise ArenaError(
            f"{option('gated', True)} applies only to PathogenEngine networks with a policy and an `understanding` head"
        )
    if options.get("gated") is False and model.layout.gated:
        raise ArenaError(f"the file states that its policy is gated; leave out {option('gated', False)}")
    return model


def _exported_model(opened: ExportedFile, trust: bool, folder: Path | None) -> Model:
    """Read a TorchScript, `torch.export` or ONNX file. `folder` is where an ONNX file's external weights are found."""
    layout = Layout(opened.encoding)
    data, probe_outputs = (
        stored_outputs.removed_from(opened.data, layout),
        stored_outputs.in_exported_model(opened.data, layout),
    )
    if opened.encoding == "onnx":
        from players.networks.custom.onnx_graph import self_contained  # ONNX is an optional dependency.

        data = self_contained(data, folder)
    elif not trust:
        raise ArenaError(f"a {layout} can run code when loaded; pass {option('trust', True)} if you trust its source")
    if (text := stated_layout(data, opened.encoding)) is None:
        return Model(layout, exported_bytes=data, probe_outputs=probe_outputs)
    if (stated := layout_in(text)).as_usual() != layout or (stated.max_batch or 1) < 1:
        raise ArenaError("the network layout in the file's metadata is invalid; export the model again")
    return Model(stated, exported_bytes=data, is_settled=True, probe_outputs=probe_outputs)


def _arena_model(contents: Contents) -> Model:
    """Read a safetensors file that the arena wrote, whose metadata describes the network's architecture."""
    layout = layout_in(contents.metadata[METADATA_KEY])
    tensors, left_out = fitted(_checked_tower(layout), contents.tensors)
    probe_outputs = stored_outputs.in_metadata(contents.metadata, layout)
    return Model(layout, tensors, notes=tuple(_left_out_notes(left_out)), is_settled=True, probe_outputs=probe_outputs)


def _reference_model(contents: Contents, gated: bool | None, key: str | None) -> Model:
    """Read a checkpoint that has PathogenEngine's architecture, inferring its size and heads from the tensors."""
    selection = select_network(contents, key)
    saved, reassembly_notes = reassembled(selection.tensors)
    layout = _reference_layout(saved, bool(gated))
    tower = _checked_tower(layout)
    check_modules(selection.modules, tower)
    tensors, left_out = fitted(tower, saved)
    notes = [*selection.notes, *reassembly_notes, *_left_out_notes(left_out + selection.beside)]
    if _could_gate(layout.heads) and gated is None:
        raise ArenaError(
            "the file does not record whether the network's policy is multiplied by its `understanding` head; "
            f"say which with {option('gated', True)} or {option('gated', False)}"
        )
    return Model(layout, tensors, notes=tuple(notes))


def _reference_layout(saved: dict[str, SavedTensor], gated: bool) -> Layout:
    """Infer the size and heads of a PathogenEngine network from its tensors' names and shapes.

    `fitted` later reports tensors that do not match.
    """

    def channels(layer: str) -> int:
        weight = saved.get(f"{layer}.weight")
        return max(weight.shape[0], 1) if weight and weight.shape else 1

    blocks = {match[1] for name in saved if (match := re.match(r"resblocks0\.(\d+)\.", name))}
    present = [head for head in reference_net.HEADS if head == "value" or f"{head}_conv.weight" in saved]
    heads = {"value": 1} | {head: channels(f"{head}_conv") for head in present}
    return Layout("reference", len(blocks), channels("conv0"), heads, gated and _could_gate(heads))


def _could_gate(heads: dict[str, int]) -> bool:
    """Return whether a network has both a policy head and an `understanding` head, by which a policy may be
    multiplied.
    """
    return {"policy", "understanding"} <= heads.keys()


def _checked_tower(layout: Layout) -> Tower:
    """Check that an architecture is valid and within the size limits, and build it on torch's `meta` device."""
    widths = [layout.channels, *layout.heads.values()]
    lacks_heads = layout.encoding == "reference" and (
        "value" not in layout.heads or (layout.gated and not _could_gate(layout.heads))
    )
    is_unknown = layout.is_exported or not layout.heads.keys() <= reference_net.HEADS.keys()
    if is_unknown or lacks_heads or layout.blocks < 0 or min(widths) < 1:
        raise ArenaError("the network layout in the file's metadata is invalid; export the model again")
    limits.check_parameters(max(widths))  # A wider layer would overflow a tensor's size, even on `meta`.
    if layout.blocks > limits.MAX_BLOCKS:
        raise ArenaError(f"the network is over the limit of {limits.MAX_BLOCKS} blocks")
    tower = empty_tower(layout)
    limits.check_parameters(sum(parameter.numel() for parameter in tower.parameters()))
    return tower


def _left_out_notes(names: list[str]) -> list[str]:
    return [f"ignored tensors that belong to no layer of the network: {quoted(names)}"] if names else []
