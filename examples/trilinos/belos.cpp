// Solves a 3-D Poisson problem with Belos's CG, on Tpetra's matrix and on ESSLA's operator for it.
#include <BelosPseudoBlockCGSolMgr.hpp>
#include <BelosTpetraAdapter.hpp>
#include <Teuchos_Time.hpp>
#include <Tpetra_Core.hpp>
#include <essla_tpetra.hpp>
#include <iostream>
#include <sstream>

using Matrix   = Tpetra::CrsMatrix<>;
using Vectors  = Tpetra::MultiVector<>;
using Operator = Tpetra::Operator<>;
using Index    = Matrix::global_ordinal_type;
using Teuchos::RCP;
using Teuchos::rcp;

static RCP<const Matrix> assemble(Index n)
{
  const auto rows   = rcp(new Matrix::map_type(n * n * n, 0, Tpetra::getDefaultComm()));
  const auto matrix = rcp(new Matrix(rows, 7));
  for (Index row = rows->getMinGlobalIndex(); row <= rows->getMaxGlobalIndex(); row++) {
    std::vector<Index> columns{row};
    for (const Index stride : {Index(1), n, n * n}) {
      if (row / stride % n > 0) columns.push_back(row - stride);
      if (row / stride % n < n - 1) columns.push_back(row + stride);
    }
    std::vector<double> values(columns.size(), -1);
    values[0] = 6;
    matrix->insertGlobalValues(row, static_cast<int>(columns.size()), values.data(), columns.data());
  }
  matrix->fillComplete();
  return matrix;
}

// Tpetra's own matrix judges the answer.
static bool solve(const char *name, const RCP<const Operator> &A, const Matrix &judge)
{
  const auto x = rcp(new Vectors(A->getDomainMap(), 1)), b = rcp(new Vectors(A->getRangeMap(), 1));
  const auto settings = Teuchos::parameterList();
  const auto problem  = rcp(new Belos::LinearProblem<double, Vectors, Operator>(A, x, b));
  b->putScalar(1);
  problem->setProblem();
  settings->set("Convergence Tolerance", 1e-10);
  Belos::PseudoBlockCGSolMgr<double, Vectors, Operator> cg(problem, settings);

  const double start = Teuchos::Time::wallTime();
  cg.solve();
  const double seconds = Teuchos::Time::wallTime() - start, size = b->getVector(0)->norm2();
  judge.apply(*x, *b, Teuchos::NO_TRANS, -1, 1);
  const double residual = b->getVector(0)->norm2() / size;
  if (judge.getComm()->getRank() == 0)
    std::cout << name << ": " << seconds << " s, " << cg.getNumIters() << " iterations, true residual " << residual << '\n';
  return residual < 1e-9;
}

int main(int argc, char **argv)
try {
  const Tpetra::ScopeGuard scope(&argc, &argv);
  Index                    points = 100;
  if (argc > 1 && !(std::istringstream(argv[1]) >> points && points > 0))
    throw std::invalid_argument("usage: [mpiexec -n N] belos [POINTS], a positive count along each edge of the cube");
  const auto matrix = assemble(points);
  return solve("Tpetra", matrix, *matrix) && solve("ESSLA ", rcp(new essla::TpetraOperator<>(matrix)), *matrix) ? 0 : 1;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
