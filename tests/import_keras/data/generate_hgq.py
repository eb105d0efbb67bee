"""Makes the fixture of HGQ's proxy layers: `generate_hgq.py 2`. It needs tf_keras with TF_USE_LEGACY_KERAS=1, and HGQ."""
import importlib
import sys

import numpy as np
from generate import RANDOM, keras, write

# HGQ knows Keras 2 by its old name.
sys.modules.update({name.replace("tf_keras", "keras", 1): module
                    for name, module in sys.modules.items() if name.startswith("tf_keras")})
proxy = importlib.import_module("HGQ.proxy")


def quantizer(rounding, overflow):
    """With a type of its own for each element."""
    signed, bits, integers = (RANDOM.integers(0, end, (1, 32), np.int8) for end in (2, 5, 3))
    return proxy.FixedPointQuantizer(signed, bits, integers, rounding, overflow)


x = keras.Input((32,))
ties = proxy.FixedPointQuantizer(1, 5, 3, "RND", "SAT")(x)
write("hgq", keras.Model(x, [
    *(quantizer(rounding, "WRAP")(ties)
      for rounding in ["TRN", "TRN_ZERO", "RND", "RND_CONV", "RND_ZERO", "RND_INF", "RND_MIN_INF"]),
    *(quantizer("TRN", overflow)(ties) for overflow in ["SAT", "SAT_SYM", "SAT_ZERO", "WRAP_SM"]),
    proxy.UnaryLUT((1, 2, 2), (1, 2, 4), table=RANDOM.normal(0, 1, 32).astype(np.float32))(ties),
]), ["keras", "h5"])
