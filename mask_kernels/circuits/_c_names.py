"""The names that an emitted function cannot have."""

import re

_KEYWORDS = """
    alignas alignof asm auto bool break case char const constexpr continue default do double else
    enum extern false float for goto if inline int long main nullptr register restrict return short
    signed sizeof static static_assert struct switch thread_local true typedef typeof typeof_unqual
    union unsigned void volatile while defined i386 linux unix AVR
"""
# Of <stdint.h> and of the emitted prelude, which every emitted file has.
_PRELUDE = r"""
    u?int\w*_t (U?INT\w*|PTRDIFF|SIG_ATOMIC|SIZE|WCHAR|WINT)_(MIN|MAX|WIDTH|C)
    mask_source MASKS_H MASK_SOURCE_DECLARED
"""
# A compiler knows most of these without their header, and a linker takes ours for the library's.
_LIBRARY = r"""
    (c?(a?(cos|sin|tan)h?|exp|log|pow|sqrt)|atan2|cabs|carg|cbrt|ceil|cimag|conj|copysign|cproj|creal
    |erfc?|exp(2|10|m1)|fabs|fdim|floor|fma|fmax|fmin|fmod|frexp|hypot|ilogb|ldexp|[lt]?gamma
    |l?l?round|log(10|1p|2|b)|modf|nan|nearbyint|next(after|toward)|remainder|remquo|scalbl?n|sincos
    |l?l?rint|trunc|[jy][01n])[fl]? fpclassify signbit math_errhandling complex imaginary
    is(finite|inf|nan|normal|greater|greaterequal|less|lessequal|lessgreater|unordered|ascii)
    isw?(alnum|alpha|blank|cntrl|digit|graph|lower|print|punct|space|upper|xdigit) tow?(lower|upper)
    (mem|wmem)(chr|cmp|cpy|ccpy|move|set) b(cmp|copy|zero) r?index ffs alloca
    (str|wcs)(n?(cat|cmp|cpy|len|dup|casecmp)|r?chr|coll|c?spn|error|ftime|pbrk|str|tok|xfrm)
    (str|wcs)to(d|f|ld|u?ll?|[iu]max) v?(f|s|sn)?w?(printf|scanf) f?(get|put)w?(c|char|s) ungetw?c
    f(close|eof|error|flush|[gs]etpos|open|read|reopen|seek|tell|write) clearerr perror remove
    rename rewind setv?buf tmp(file|nam) std(in|out|err) (l|ll|imax)?(abs|div) ato(f|i|ll?) abort
    (at_)?quick_exit (at)?exit bsearch qsort (aligned_|c|m|re)alloc free getenv system s?rand(om)?
    mblen mbs?towcs? wcs?tombs? asctime clock ctime difftime (gm|local|mk)?time timespec_get
    setlocale localeconv setjmp longjmp jmp_buf raise signal assert errno offsetof va_(arg|copy|end)
    va_(list|start) and(_eq)? bitand bitor compl not(_eq)? or(_eq)? xor(_eq)? noreturn
    (size|ptrdiff|wchar|wint|max_align|l?l?div|imaxdiv|fpos|time|clock|float|double|sig_atomic)_t
    NULL EOF FILE BUFSIZ NAN INFINITY I EDOM ERANGE EILSEQ CHAR_BIT [SU]?CHAR_M(IN|AX) RAND_MAX
    U?(SHRT|LONG|LLONG)_M(IN|AX) (FLT|L?DBL|FP|LC|SEEK|EXIT|HUGE)_[A-Z0-9_]+ SIG[A-Z_]{3,4}
"""
# What the image of a reader's gadget declares or links. A test compares this with the images.
_FIRMWARE = r"""
    gadget element share share_add opaque opaque_element draw_mask share_inputs unmask_outputs
    run_circuit reset vectors (hal|program|supply|simpleserial|window|generator)_\w+
    mask_generator mask_buffer(_end)? stack_top (data|bss)_(start|end|in_flash)
    N_(SHARES|INPUTS|OUTPUTS|RANDOMS|INPUT_SHARES) FIXED_N_SHARES ELEMENT(_ONES)? IDENTITY
    (KEY|INPUT|OUTPUT|OUTPUT_SHARES|RAM|STACK|MASK_BUFFER)_BYTES DRAWS_NONZERO (GADGET|BARRIER)_H
    WITH_(WINDOWS|HARDWARE_RANDOM) WITHOUT_VALUE_BARRIERS TABLES_IN_FLASH
"""


def _any_of(*lists: str) -> re.Pattern[str]:
    return re.compile("|".join(re.sub(r"\s+\|", "|", " ".join(lists)).split()))


_IMPOSSIBLE = _any_of(_KEYWORDS, _PRELUDE)
_TAKEN = _any_of(_KEYWORDS, _PRELUDE, _LIBRARY, _FIRMWARE)


def identifier(text: str) -> str:
    """`text`, in the characters of a C name."""
    return re.sub(r"[^A-Za-z0-9]", "_", text)[:48]


def free_name(title: str) -> str:
    """A name for the function of the circuit `title`, which clashes with nothing around it."""
    name = identifier(title)
    return name if name[:1].isalpha() and not _TAKEN.fullmatch(name) else f"gadget_{name}"


def chosen_name(name: str) -> str:
    """A caller knows what her file is linked with, so only what can never compile is refused."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", str(name)) or _IMPOSSIBLE.fullmatch(name):
        raise ValueError(f"name must be free for a C function, such as 'refresh'; got {name!r}.")
    return name
