# The models, for editors, type checkers and the manual, which cannot run the search for them.
from ..model import Model
from .appnp import APPNP as APPNP
from .chebnet import ChebNet as ChebNet
from .chebnet_ii import ChebNetII as ChebNetII
from .gat import GAT as GAT
from .gcn import GCN as GCN
from .gcnii import GCNII as GCNII
from .graph_sage import GraphSAGE as GraphSAGE
from .magnet import MagNet as MagNet
from .random_walk_cnn import RandomWalkCNN as RandomWalkCNN
from .residual_gcn import ResidualGCN as ResidualGCN
from .sgc import SGC as SGC
from .spectral_cnn import SpectralCNN as SpectralCNN
from .stgcn import STGCN as STGCN

MODELS: dict[str, type[Model]]
