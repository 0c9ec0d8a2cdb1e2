// essla-bench-tpetra: Tpetra's apply() and the adapter's take turns on the PDE families. Every rank makes the whole matrix, and keeps its
// rows. Each time is the median of its rounds, on the slowest rank.
#include <Teuchos_CommandLineProcessor.hpp>
#include <Teuchos_Time.hpp>
#include <Tpetra_Core.hpp>
#include <cstdio>
#include <essla_tpetra.hpp>

extern "C" {
#include "../families.h"
}

using Matrix  = Tpetra::CrsMatrix<>;
using Vectors = Tpetra::MultiVector<>;
using Index   = Matrix::global_ordinal_type;
using Teuchos::rcp;

constexpr int ROUNDS = 9, PRODUCTS = 3;

static Teuchos::RCP<const Matrix> distribute(const Csr &csr, int block)
{
  const auto          comm    = Tpetra::getDefaultComm();
  const auto          firstOf = [&](Index rank) { return csr.rows / block * rank / comm->getSize() * block; };
  const Index         first = firstOf(comm->getRank()), end = firstOf(comm->getRank() + 1);
  std::vector<size_t> lengths;
  for (Index row = first; row < end; row++) lengths.push_back(csr.row_start[row + 1] - csr.row_start[row]);
  const auto matrix = rcp(new Matrix(rcp(new Matrix::map_type(csr.rows, end - first, 0, comm)), Teuchos::ArrayView<const size_t>(lengths)));
  for (Index row = first; row < end; row++) {
    const std::vector<Index> columns(csr.column_index + csr.row_start[row], csr.column_index + csr.row_start[row + 1]);
    matrix->insertGlobalValues(row, static_cast<int>(columns.size()), csr.values + csr.row_start[row], columns.data());
  }
  matrix->fillComplete();
  return matrix;
}

static double timeProducts(const Tpetra::Operator<> &A, const Vectors &X, Vectors &Y)
{
  Tpetra::getDefaultComm()->barrier();
  const double start = Teuchos::Time::wallTime();
  for (int k = 0; k < PRODUCTS; k++) A.apply(X, Y);
  Tpetra::getDefaultComm()->barrier();
  return (Teuchos::Time::wallTime() - start) / PRODUCTS;
}

// Gives Tpetra's time over ESSLA's, which has packed beforehand.
static double race(const char *name, const Teuchos::RCP<const Matrix> &matrix, size_t columns)
{
  const essla::TpetraOperator<> ours(matrix);
  Vectors             X(matrix->getDomainMap(), columns), Y(matrix->getRangeMap(), columns), exact(matrix->getRangeMap(), columns);
  std::vector<double> seconds[2], errors(columns), sizes(columns);
  X.randomize();
  essla_matrix_set_pack(ours.core(), ESSLA_PACK_ALWAYS);
  essla_matrix_set_expected_products(ours.core(), 1000);
  ours.apply(X, Y);
  for (int round = 0; round < ROUNDS; round++) {
    seconds[0].push_back(timeProducts(*matrix, X, exact));
    seconds[1].push_back(timeProducts(ours, X, Y));
  }
  Y.update(-1, exact, 1);
  Y.norm2(errors);
  exact.norm2(sizes);
  for (size_t k = 0; k < columns; k++)
    if (!(errors[k] <= 1e-13 * sizes[k])) throw std::runtime_error(std::string(name) + ": the products differ");
  for (auto &times : seconds) std::sort(times.begin(), times.end());
  const double theirs = seconds[0][ROUNDS / 2], own = seconds[1][ROUNDS / 2];
  if (matrix->getComm()->getRank() == 0)
    std::printf("%-6s %zu columns: Tpetra %8.2f ms, ESSLA %8.2f ms: %5.2fx, spread %.0f%%\n", name, columns, 1e3 * theirs, 1e3 * own,
                theirs / own, 100 * (seconds[1][ROUNDS - 2] - seconds[1][1]) / own);
  return theirs / own;
}

int main(int argc, char **argv)
try {
  const Tpetra::ScopeGuard      scope(&argc, &argv);
  Teuchos::CommandLineProcessor options;
  std::string                   folder;
  int                           nonzeros = 25000000, raced = 0;
  double                        logarithms[2] = {0, 0};
  options.setOption("matrices", &folder, "the folder that has the mesh of tet");
  options.setOption("nonzeros", &nonzeros, "the size of each family");
  options.parse(argc, argv);
  for (const Family &family : families) {
    const FamilyRequest request = {nonzeros, 1, folder.c_str()};
    Csr                 csr;
    if (family.group != GROUP_PDE || (family.needs_folder && folder.empty())) continue;
    if (const char *cause = family_generate(family.name, &request, &csr)) throw std::runtime_error(cause);
    const auto matrix = distribute(csr, family.block_size);
    csr_free(&csr);
    for (int wide = 0; wide < 2; wide++) logarithms[wide] += std::log(race(family.name, matrix, wide ? 8 : 1));
    raced++;
  }
  if (Tpetra::getDefaultComm()->getRank() == 0)
    std::printf("%d families on %d ranks, geometric means: %.2fx for 1 column, %.2fx for 8; the target is 1.5x\n", raced,
                Tpetra::getDefaultComm()->getSize(), std::exp(logarithms[0] / raced), std::exp(logarithms[1] / raced));
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
