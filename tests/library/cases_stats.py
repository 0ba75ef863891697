import numpy as np
from scipy import stats

from tests.library.cases import case, floats

X = np.array([-0.6, 0.45, 0.9, 2.1, 4.0])  # some are outside each bounded support
Q, K = floats(3, low=0.1, high=0.9), np.array([-1, 0, 1, 3, 7])
PRIOR, CLOUD = stats.gamma(2.0, scale=1.5), stats.multivariate_normal([0.5, -1.0], [[2.0, 0.3], [0.3, 1.0]])


def continuous(family, *shapes):
    """Only the density has a derivative in the shapes, which the scale moves."""

    def methods(x, q, loc, scale):
        x, q = x.astype(float), q.astype(float)  # SciPy gives float64 that is only as good as its input
        d, moved = family(*shapes, loc, scale=scale), [shape * scale for shape in shapes]
        densities = d.pdf(x), np.exp(family.logpdf(x, *moved, loc=loc, scale=scale) / 2)
        return densities, d.cdf(x), np.exp(d.logcdf(x)), d.sf(x), np.exp(d.logsf(x)), d.ppf(q), d.isf(q)

    case(methods, X, Q, 0.1, 1.3, step=2e-4)


def discrete(family, *shapes):
    def methods(k, p):
        d = family(*shapes, p)
        return (
            d.pmf(k),
            np.exp(family.logpmf(k, *shapes, p, loc=1)),
            d.pmf(0.5),
            d.cdf(k),
            d.sf(k),
            np.exp(d.logsf(k)),
        )

    case(methods, K, 0.35)


for _name in "norm cauchy laplace logistic gumbel_r uniform expon halfnorm halfcauchy".split():
    continuous(getattr(stats, _name))
for _name in "t gamma chi2 invgamma lognorm weibull_min pareto".split():
    continuous(getattr(stats, _name), 1.7)
continuous(stats.beta, 2.0, 3.5)
for _name in ("poisson", "bernoulli", "geom"):
    discrete(getattr(stats, _name))
discrete(stats.binom, 5)
discrete(stats.nbinom, 2.5)

case(lambda x: (stats.norm.logpdf(x), stats.t.pdf(x=x, df=3), PRIOR.logpdf(x), CLOUD.pdf([x, 1])), 0.7)


def multivariate_normal(x, mean, a):
    a = a.astype(float)
    cov, normal = a @ a.T + np.eye(2), stats.multivariate_normal
    return (
        (normal.logpdf(x, mean, cov), normal(mean=mean, cov=cov).pdf(x[0]), normal(mean, cov).mean),
        (
            normal.logpdf(x, mean, np.diag(cov)),
            normal.logpdf(x, mean, cov[0, 0]),
            normal.pdf(x[0], mean[0], 2.0),
        ),
    )


case(multivariate_normal, floats(3, 2), floats(2), floats(2, 2))
case(
    lambda x, alpha: (
        stats.dirichlet.logpdf(x, alpha.astype(float)),
        stats.dirichlet(alpha.astype(float)).pdf(x[:, 0]),
    ),
    np.array([[0.25, 0.125], [0.5, 0.375]]),
    floats(3, low=0.5, high=3),
)
case(
    lambda mu, s: (
        stats.norm.rvs(mu, s, size=3, random_state=1),
        stats.gamma(2.0, scale=s).rvs(random_state=np.random.default_rng(2)),
        stats.poisson.rvs(3.0, size=2, random_state=3),
        stats.multivariate_normal([mu, 0], [[s, 0.2], [0.2, 2]]).rvs(3, random_state=4),
    ),
    0.3,
    1.2,
)


def moments(s):
    plain = [getattr(stats, name) for name in "norm laplace logistic gumbel_r uniform expon halfnorm".split()]
    shaped = [
        stats.gamma,
        stats.chi2,
        stats.lognorm,
        stats.weibull_min,
        stats.poisson,
        stats.bernoulli,
        stats.geom,
    ]
    frozen = [family(1, s) for family in plain] + [family(s, loc=1) for family in shaped]
    frozen += [stats.beta(s, 2), stats.binom(4, s), stats.nbinom(2, s)]
    return tuple([(d.mean(), d.std()) for d in frozen]), stats.norm.var(scale=s)


case(moments, 0.8, order=1)
