"""What concerns the whole process: threads, the instruction set, files and pickles."""

from .attributes import lazy
from .config import get_num_threads, set_num_threads, show_config
from .stored_names import StoredNames
from .working import working
