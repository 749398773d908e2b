from ._course import (
    HAND_OUTS as HAND_OUTS,
    OWN_LABS as OWN_LABS,
    SECRETS as SECRETS,
    load as load,
    make_hand_outs as make_hand_outs,
    plans_of as plans_of,
)
from ._function import Function as Function
from ._gradebook import Gradebook as Gradebook
from ._hints import Mistake as Mistake, compare as compare, numbers as numbers, require as require
from ._hub import Hub as Hub, user_of as user_of
from ._hub_homes import (
    HAND_OUT as HAND_OUT,
    deliver as deliver,
    files_in as files_in,
    work_of as work_of,
)
from ._hub_server import serve as serve
from ._lab import Lab as Lab
from ._marking import Marking as Marking
from ._notebooks import (
    as_bytes as as_bytes,
    read_page as read_page,
    solution as solution,
    student_copy as student_copy,
)
from ._own_labs import draft_lab as draft_lab, try_out as try_out
from ._plan import Capture as Capture, Plan as Plan, Question as Question
from ._rehearsal import (
    REPORT as REPORT,
    Finding as Finding,
    rehearse as rehearse,
    write_report as write_report,
)
from ._roster import read_roster as read_roster
from ._sandbox import NoSandbox as NoSandbox, Runner as Runner, sandbox as sandbox
from ._slides import weeks as weeks, write_slides as write_slides
from ._source import Source as Source
