import h5py
import numpy as np
import pytest
from scipy.io import savemat

import mask_kernels as mk


def save_as_7_3(path, variables):
    """As MATLAB does: HDF5 after 512 bytes, with axes reversed and text as 16-bit codes."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            values = np.asarray(values)
            if is_text := values.dtype.kind == "U":
                values = values.view(np.uint32).reshape(len(values), -1).astype(np.uint16)
            file[name] = np.atleast_2d(values).T
            file[name].attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")


@pytest.mark.parametrize("save", [savemat, save_as_7_3])
@pytest.mark.parametrize("transpose", [False, True])
def test_matrices_by_name(save, transpose, made, tmp_path, assert_same):
    turned = np.transpose if transpose else np.asarray
    variables = {
        "traces": turned(made.samples),
        "plaintext": turned(made.plaintexts).astype(float),
        "ciphertext": [row.tobytes().hex() for row in made.ciphertexts],
        "key": made.keys[0][:, None].astype(float),
        "group": np.arange(20.0) % 2,
        "rate": 5e8,
    }
    save(tmp_path / "t.mat", variables)
    traces = mk.open_traces(tmp_path / "t.mat", transpose=transpose)
    assert_same(traces, made.with_metadata(groups=np.arange(20) % 2))
    assert traces.provenance["variables"] == {"rate": 5e8}


def test_a_structure_for_each_trace(made, tmp_path, assert_same):
    records = np.empty(20, [("wave", object), ("pt", object)])
    for row in range(20):
        records[row] = made.samples[row], made.plaintexts[row]
    savemat(tmp_path / "t.mat", {"run": {"captures": records}}, do_compression=True)
    assert_same(mk.open_traces(tmp_path / "t.mat"), made, ["plaintexts"])


def test_a_folder_of_picoscope_s_files(made, tmp_path, assert_same):
    for number, trace in enumerate(made.samples):
        variables = {"A": trace[:, None], "Tinterval": 1e-9, "Length": 30}
        savemat(tmp_path / f"20240101-0001_{number:02}.mat", variables, format="4")
    assert_same(mk.open_traces(tmp_path), made, [])


def test_a_file_that_crashes_scipy_is_refused(made, tmp_path):
    savemat(tmp_path / "t.mat", {"t": made.samples})
    damaged = bytearray((tmp_path / "t.mat").read_bytes())
    damaged[176] = 0  # The values' type.
    (tmp_path / "t.mat").write_bytes(damaged)
    with pytest.raises(ValueError, match=r"t.mat is truncated or damaged"):
        mk.open_traces(tmp_path / "t.mat")
