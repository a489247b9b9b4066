"""Running the LARS kernel along a whole path, and certifying its knots."""

from typing import Any

import numpy as np

from tddl_nb.base.memory import require_memory
from tddl_nb.base.threads import Workers, row_blocks
from tddl_nb.coding.optimality import OF_SCALE, tolerances, violations
from tddl_nb.coding.rescue import refinements
from tddl_nb.coding.task import LARGEST_GRAM, fill_gram, make_task, new_gram
from tddl_nb.coding.workspace import grown_active_set, new_active_set
from tddl_nb.kernels.active_set import Method, Status
from tddl_nb.kernels.block import WORK_BETWEEN_PAUSES
from tddl_nb.kernels.jit import Floats
from tddl_nb.kernels.knots import Knots, record_knots
from tddl_nb.kernels.padding import padded_zeros

WIDE = 20  # a design with this many columns a row is followed on a working set of columns
ADDED_A_ROUND = 3  # columns that join the working set, for each row
SPOT_CHECK = 8  # a working set is first tried on one knot in so many
CHECK_NOISE = 3e-17  # of ||d|| sum_j |a_j| ||d_j||: by so much, two orders of summing disagree


class PathFollower:
    """Follows one response's path with the given options; ``D`` is the transposed design."""

    def __init__(
        self,
        y: Floats,
        method: Method,
        positive: bool,
        lambda2: float,
        lambda_min: float,
        max_steps: float,
        workers: Workers,
    ) -> None:
        self.y, self.method, self.positive, self.lambda2 = y, method, positive, lambda2
        self.lambda_min, self.max_knots, self.workers = lambda_min, max_steps + 1, workers
        self.scale = float(np.sqrt(y @ y))
        self.lost = False  # whether the path was cut at its last exact knot

    def follow(self, D: Floats, norms: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the knots' lambdas, coefficients and residual sums of squares."""
        n_columns, n_rows = D.shape
        if n_columns < WIDE * n_rows or self.lambda2:
            return self._follow_all(D, norms)
        # Few columns ever enter. A path on some of them is the whole design's path if no other
        # column's correlation passes lambda at any knot, since between knots all is linear.
        kept = np.zeros(n_columns, dtype=bool)
        closeness = self._closeness(D, norms, self.y[None], np.ones(1))
        while True:
            closeness[kept] = -np.inf
            kept[np.argpartition(closeness, -ADDED_A_ROUND * n_rows)[-ADDED_A_ROUND * n_rows :]] = 1
            lambdas, some_coefs, rss = self._follow_all(D[kept], norms[kept])
            residuals = self.y - some_coefs @ D[kept]
            for every in (SPOT_CHECK, 1):
                closeness = self._closeness(D, norms, residuals[::every], lambdas[::every])
                if closeness[~kept].max(initial=0.0) > 1.0:
                    break
            else:
                _require_room(len(lambdas), n_columns)
                coefs = np.zeros((len(lambdas), n_columns))
                knot, column = np.nonzero(some_coefs)
                coefs[knot, np.flatnonzero(kept)[column]] = some_coefs[knot, column]
                return lambdas, coefs, rss

    def _closeness(self, D: Floats, norms: Floats, residuals: Floats, lambdas: Floats) -> Floats:
        """Return each column's largest correlation over the knots, as a share of lambda."""
        slack = OF_SCALE / 10 * self.scale

        def of_columns(columns: slice) -> Floats:
            r = residuals @ D[columns].T
            r = r if self.positive else np.abs(r, out=r)
            r -= slack * norms[columns]
            with np.errstate(divide="ignore", invalid="ignore"):
                r *= (1 / lambdas)[:, None]
            return np.fmax.reduce(r, axis=0, initial=-np.inf)

        return np.concatenate(self.workers.map(of_columns, row_blocks(len(D), 512)))

    def _follow_all(self, D: Floats, norms: Floats) -> tuple[Floats, Floats, Floats]:
        n_columns, n_rows = D.shape
        self.lost = False
        lazy = n_columns > min(8 * min(n_rows, self.max_knots), LARGEST_GRAM)
        D = np.require(D, requirements=["C", "W"]) if lazy else D
        task = make_task(
            D, norms, self.lambda_min, self.lambda2, self.method, positive=self.positive, lazy=lazy
        )
        gram = None
        if not lazy:  # the kernel reads no column then, so the design is not copied
            fill_gram(task, gram := new_gram(n_columns), self.workers)
            task = task._replace(dictionary=gram)
        active, c = new_active_set(task, gram), padded_zeros(1, n_columns)[0]
        np.matmul(D, self.y, out=c[:n_columns])
        active.now["scale"] = self.scale

        stretches: list[Any] = []
        n_knots, status = 0, Status.RUNNING
        while status not in (Status.DONE, Status.DOUBTFUL) and n_knots < self.max_knots:
            if status == Status.ACTIVE_SET_FULL:
                active = grown_active_set(task, active)
            cost = n_columns * 2 * (len(active.atoms) + lazy * n_rows)
            room = int(min(1 + WORK_BETWEEN_PAUSES // cost, 64, self.max_knots - n_knots))
            _require_room(2 * (n_knots + room), n_columns)
            out = Knots(
                np.zeros(room), np.zeros((room, n_columns)), np.zeros(room), np.zeros(room, bool)
            )
            status, n = record_knots(task, active, c, out)
            stretches.append([array[:n] for array in out])
            n_knots += n
        joined = map(np.concatenate, zip(*stretches, strict=True))
        lambdas, coefs, rss, doubtful = stretches[0] if len(stretches) == 1 else joined
        if (
            np.count_nonzero(doubtful)
            or status == Status.DOUBTFUL
            or self.method == Method.STAGEWISE
        ):
            lambdas, coefs = self._certify(D, task.norms, lambdas, coefs, status)
            rss = np.full(len(lambdas), np.nan)
        if np.count_nonzero(unknown := np.isnan(rss)):
            residuals = self.y - coefs[unknown] @ D
            rss[unknown] = np.vecdot(residuals, residuals)
        return lambdas, coefs, rss

    @np.errstate(all="ignore")  # a lost path may be wild
    def _certify(
        self, D: Floats, norms: Floats, lambdas: Floats, coefs: Floats, status: Status
    ) -> tuple[Floats, Floats]:
        """Check the knots against the design itself, not its Gram matrix, and mend what can be."""

        def exact(coefs: Floats, lambdas: Floats) -> Any:
            fits, levels = coefs @ D, lambdas[:, None]
            r = (self.y - fits) @ D.T - self.lambda2 * coefs
            signs = coefs if self.method == Method.LASSO else np.zeros_like(coefs)
            noise = CHECK_NOISE * np.outer(np.abs(coefs) @ norms, norms)
            found = violations(r, signs, levels, self.positive) + noise
            feasible = (coefs >= 0).all(axis=1) | (not self.positive)
            return feasible & (found <= tolerances(self.y, fits, norms, levels)).all(axis=1)

        n_exact = len(lambdas)
        for knot in np.flatnonzero(~exact(coefs, lambdas)):
            code = coefs[knot]
            signs = np.sign(code if self.method == Method.LASSO else D @ (self.y - code @ D))
            tried = refinements(D, self.lambda2, self.y, code, lambdas[knot] * signs)
            mended = next((a for a in tried if exact(a[None], lambdas[[knot]])[0]), None)
            if mended is None or (np.sign(mended) != np.sign(code)).any():
                n_exact = int(knot)
                break
            coefs[knot] = mended
        if n_exact == len(lambdas) and status != Status.DOUBTFUL:
            return lambdas, coefs
        # The rest may lie within the tolerance: then an exact knot is exact for the end too.
        ends = np.flatnonzero(exact(coefs[:n_exact], np.full(n_exact, self.lambda_min)))
        if not len(ends):
            self.lost = True
            return lambdas[:n_exact], coefs[:n_exact]
        last = ends[-1]
        return np.append(lambdas[: last + 1], self.lambda_min), coefs[[*range(last + 1), last]]


def _require_room(n_knots: int, n_columns: int) -> None:
    what = f"A path of {n_columns:,} coefficients at {n_knots:,} knots"
    require_memory(8 * n_knots * n_columns, what, "Stop it sooner with max_steps or lambda_min.")
