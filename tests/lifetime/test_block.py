"""Many lifetimes in lanes, as an accelerator runs them."""

from functools import partial

import jax
import numpy as np
from jaxmaxq_envs import cyber_rodent

from jaxmaxq.engine.jobs import example_job
from jaxmaxq.lifetime import block
from jaxmaxq.model.model import Model


def test_the_vectorized_lifetime_lowers_for_cuda_and_tpu():
    model = Model(cyber_rodent.make_task())
    blocks = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((256, *x.shape), x.dtype),
        (example_job(model), model.layout.shapes),
    )
    export = jax.export.export(jax.jit(partial(block.run, model, 128)), platforms=["cuda", "tpu"])
    text = export(*blocks, np.int32(256)).mlir_module()
    assert "tensor<128x121x6x32xf32>" in text  # the largest grids in all lanes at once
    assert "inlineable" not in text  # nothing that is meant for a CPU
