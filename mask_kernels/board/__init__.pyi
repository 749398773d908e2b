from ._board import Board as Board
from ._connect import connect as connect, require_extra as require_extra
from ._doctor import FORMAT as FORMAT, examine as examine, report as report
from ._listing import check_is_whole as check_is_whole, listing as listing
from ._models import UDEV_RULE as UDEV_RULE, USB_GROUP as USB_GROUP
from ._pool import POOL_VARIABLE as POOL_VARIABLE, QUEUE as QUEUE, Member as Member, Pool as Pool
from ._usb import NoBoard as NoBoard, attached_scopes as attached_scopes
