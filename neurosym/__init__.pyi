from .core.bank import Concept as Concept
from .core.bank import ConceptBank as ConceptBank
from .core.errors import InputError as InputError
from .core.errors import LimitError as LimitError
from .core.errors import NeurosymError as NeurosymError
from .core.facts import Facts as Facts
from .core.theory import Theory as Theory
