"""The subset of CuPy that gpucd may use. Tests compare each entry with the real CuPy.

List only the parameters that gpucd needs. Parameters after an omitted one must be keyword-only.
"""

FUNCTIONS = """
empty(shape, dtype=float)
zeros(shape, dtype=float)
ones(shape, dtype=float)
full(shape, fill_value, dtype=None)
empty_like(prototype, dtype=None)
zeros_like(a, dtype=None)
ones_like(a, dtype=None)
full_like(a, fill_value, dtype=None)
arange(start, stop=None, step=1, dtype=None)
ascontiguousarray(a, dtype=None)
broadcast_to(array, shape)
copyto(dst, src)
concatenate(tup, axis=0, *, dtype=None)
stack(tup, axis=0)
append(arr, values)
repeat(a, repeats, axis=None)
tile(A, reps)
take(a, indices, axis=None, out=None)
where(condition, x=None, y=None)
clip(a, a_min, a_max, out=None)
diff(a, n=1, axis=-1, prepend=None, append=None)
cumsum(a, axis=None, dtype=None, out=None)
sum(a, axis=None, dtype=None, out=None, keepdims=False)
min(a, axis=None)
max(a, axis=None)
any(a, axis=None)
all(a, axis=None)
argmin(a, axis=None)
argmax(a, axis=None)
count_nonzero(a, axis=None)
array_equal(a1, a2)
sort(a, axis=-1, kind=None)
argsort(a, axis=-1, kind=None)
argpartition(a, kth, axis=-1)
lexsort(keys)
searchsorted(a, v, side='left')
unique(ar, return_index=False, return_inverse=False, return_counts=False)
bincount(x, weights=None, minlength=None)
nonzero(a)
flatnonzero(a)
mean(a, axis=None)
"""

METHODS = """
astype(self, dtype, *, copy=True)
view(self, dtype=None)
fill(self, value)
reshape(self, *shape)
ravel(self)
swapaxes(self, axis1, axis2)
repeat(self, repeats, axis=None)
take(self, indices, axis=None, out=None)
clip(self, min=None, max=None)
cumsum(self, axis=None, dtype=None, out=None)
sum(self, axis=None, dtype=None, out=None, keepdims=False)
min(self, axis=None)
max(self, axis=None)
any(self, axis=None)
all(self, axis=None)
argmin(self, axis=None)
argmax(self, axis=None)
sort(self, axis=-1, kind=None)
argsort(self, axis=-1, kind=None)
searchsorted(self, v, side='left')
nonzero(self)
"""

UFUNCS = """
add subtract multiply divide floor_divide remainder negative minimum maximum abs absolute sign square sqrt
log log1p exp power
ceil floor rint ldexp frexp isfinite isnan isinf equal not_equal less less_equal greater greater_equal
logical_and logical_or logical_not bitwise_and bitwise_or bitwise_xor invert left_shift right_shift
"""

# Names that CuPy re-exports from NumPy.
CONSTANTS = (
    "bool_ int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 dtype iinfo finfo inf nan"
)

# Host synchronizations per call, for functions whose output size depends on the data.
SYNC_COUNTS = {"nonzero": 1, "flatnonzero": 1, "unique": 1, "bincount": 2}

# Functions that read subnormal float32 values as zero. So do the operators, the ufuncs and `astype`.
FLUSHES_SUBNORMALS = {
    "all",
    "any",
    "argmax",
    "argmin",
    "array_equal",
    "bincount",
    "clip",
    "count_nonzero",
    "cumsum",
}
FLUSHES_SUBNORMALS |= {
    "diff",
    "flatnonzero",
    "max",
    "mean",
    "min",
    "nonzero",
    "searchsorted",
    "sum",
    "unique",
}

# Calls that only allocate or create a view. They do not count as array operations.
UNCOUNTED_CALLS = {"empty", "empty_like", "broadcast_to", "view", "reshape", "ravel", "swapaxes"}

# Parameters that must be device arrays, and those that may also be scalars. Others must be host values.
ARRAY_PARAMETERS = {"self", "a", "A", "a1", "a2", "ar", "arr", "array", "condition", "dst", "indices", "keys"}
ARRAY_PARAMETERS |= {"out", "prototype", "v", "weights"}
OPERAND_PARAMETERS = {
    "x",
    "y",
    "a_min",
    "a_max",
    "min",
    "max",
    "append",
    "prepend",
    "repeats",
    "src",
    "values",
}
