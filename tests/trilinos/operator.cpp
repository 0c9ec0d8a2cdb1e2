// The adapter against dense sums. All numbers are small integers, so every order of summation gives the same bits.
#include <Tpetra_Core.hpp>
#include <essla_tpetra.hpp>
#include <iostream>

using Matrix  = Tpetra::CrsMatrix<>;
using Vectors = Tpetra::MultiVector<>;
using Map     = Matrix::map_type;
using Adapter = essla::TpetraOperator<>;
using Index   = Matrix::global_ordinal_type;
using Teuchos::RCP;
using Teuchos::rcp;

static int passed, failed;

static void expect(bool here, const std::string &what)
{
  int everywhere = 0;
  Teuchos::reduceAll(*Tpetra::getDefaultComm(), Teuchos::REDUCE_MIN, static_cast<int>(here), Teuchos::outArg(everywhere));
  (everywhere ? passed : failed)++;
  if (!here) std::cout << "FAILED: " << what << '\n';
}

static double entry(Index row, Index column, int version)
{
  return (row * 7 + column * 3) % 11 < 3 ? static_cast<double>((row + 2 * column + version) % 9 - 4) : 0;
}

static double operand(Index row, size_t column, int seed)
{
  return static_cast<double>((row * seed + static_cast<Index>(column) * 5) % 13 - 6);
}

enum Spread { EVEN, CYCLIC, FIRST_RANK, REPLICATED };

static RCP<const Map> spread(Index size, Spread how)
{
  const auto comm = Tpetra::getDefaultComm();
  if (how == EVEN || how == REPLICATED)
    return rcp(new Map(size, 0, comm, how == EVEN ? Tpetra::GloballyDistributed : Tpetra::LocallyReplicated));
  std::vector<Index> own;
  for (Index k = size - 1; k >= 0; k--)
    if ((how == CYCLIC ? k % comm->getSize() : 0) == comm->getRank()) own.push_back(k);
  return rcp(new Map(size, own.data(), static_cast<int>(own.size()), 0, comm));
}

static void fill(Matrix &matrix, Index columns, int version)
{
  const auto rows = matrix.getRowMap();
  for (int local = 0; rows->isNodeLocalElement(local); local++)
    for (Index column = 0, row = rows->getGlobalElement(local); column < columns; column++) {
      const double value = entry(row, column, version);
      if ((row * 7 + column * 3) % 11 >= 3) continue;
      if (version == 0) matrix.insertGlobalValues(row, 1, &value, &column);
      else matrix.replaceGlobalValues(row, 1, &value, &column);
    }
}

// Seed 0 gives NaN. Every second column of a wider array has no constant stride.
static RCP<Vectors> makeVectors(const RCP<const Map> &map, size_t count, bool strided, int seed)
{
  auto                vectors = rcp(new Vectors(map, strided ? 2 * count : count));
  std::vector<size_t> picked;
  for (size_t k = 0; k < count; k++) picked.push_back(2 * k);
  if (strided) vectors = vectors->subViewNonConst(Teuchos::ArrayView<const size_t>(picked));
  for (size_t k = 0; k < count; k++)
    for (int row = 0; map->isNodeLocalElement(row); row++)
      vectors->replaceLocalValue(row, k, seed ? operand(map->getGlobalElement(row), k, seed) : NAN);
  return vectors;
}

struct Call {
  bool   transposed;
  double alpha, beta;
  size_t count;
  bool   strided, inPlace;
};

static bool isRight(const Adapter &A, int version, const Call &call)
{
  const auto from = call.transposed ? A.getRangeMap() : A.getDomainMap(), to = call.transposed ? A.getDomainMap() : A.getRangeMap();
  const auto X     = makeVectors(from, call.count, call.strided, 2);
  const auto Y     = call.inPlace ? X : makeVectors(to, call.count, call.strided, call.beta == 0 ? 0 : 2);
  bool       right = true;
  A.apply(*X, *Y, call.transposed ? Teuchos::TRANS : Teuchos::NO_TRANS, call.alpha, call.beta);
  for (size_t k = 0; k < call.count; k++) {
    const auto values = Y->getData(k);
    for (int local = 0; to->isNodeLocalElement(local); local++) {
      const Index row = to->getGlobalElement(local);
      double      sum = call.beta * operand(row, k, 2);
      for (Index j = 0; j < static_cast<Index>(from->getGlobalNumElements()); j++)
        sum += call.alpha * (call.transposed ? entry(j, row, version) : entry(row, j, version)) * operand(j, k, 2);
      right &= values[local] == sum;
    }
  }
  return right;
}

static void testCalls(const Adapter &A, int version, bool canAlias, const std::string &name)
{
  const double scales[][2] = {{1, 0}, {1, 1}, {-2, 0}, {3, -2}, {0, 2}, {0, 0}};
  for (const auto &scale : scales)
    for (int bits = 0; bits < (canAlias ? 16 : 8); bits++) {
      const Call call = {(bits & 1) != 0, scale[0], scale[1], bits & 2 ? 9U : 1U, (bits & 4) != 0, (bits & 8) != 0};
      expect(isRight(A, version, call),
             name + ", alpha " + std::to_string(call.alpha) + ", beta " + std::to_string(call.beta) + ", case " + std::to_string(bits));
    }
}

template <class Action> static bool refuses(const char *cause, Action action)
{
  try {
    action();
  } catch (const std::exception &error) {
    return std::string(error.what()).find(cause) != std::string::npos;
  }
  return false;
}

static int64_t countOf(const Adapter &A, EsslaCount which)
{
  int64_t count = -1;
  essla_matrix_get_count(A.core(), ESSLA_NORMAL, which, &count);
  return count;
}

static void testMaps(const std::string &name, Index rows, Index columns, Spread ofRows, Spread ofDomain, Spread ofRange)
{
  const auto domain = spread(columns, ofDomain), range = spread(rows, ofRange);
  const auto matrix   = rcp(new Matrix(spread(rows, ofRows), static_cast<size_t>(columns)));
  const bool canAlias = rows == columns && ofDomain == ofRange;
  fill(*matrix, columns, 0);
  expect(refuses("fillComplete", [&] { Adapter{matrix}; }), name + ": an unfinished matrix");
  matrix->fillComplete(domain, range);
  Adapter A(matrix);
  essla_matrix_set_pack(A.core(), ESSLA_PACK_ALWAYS);
  testCalls(A, 0, canAlias, name);
  const int64_t analyses = countOf(A, ESSLA_COUNT_ANALYSES);

  Vectors x(domain, 1), y(range, 1), wide(range, 2);
  expect(refuses("do not fit", [&] { A.apply(x, wide); }), name + ": operands of two widths");
  matrix->resumeFill();
  expect(refuses("refresh", [&] { A.apply(x, y); }), name + ": a product during a fill");
  fill(*matrix, columns, 1);
  matrix->fillComplete(domain, range);
  A.refresh();
  testCalls(A, 1, canAlias, name + ", refreshed");
  expect(countOf(A, ESSLA_COUNT_ANALYSES) == analyses, name + ": new values need no analysis");
  expect(countOf(A, ESSLA_COUNT_SPMM_PACKED_PRODUCTS) > 0 || !matrix->getRowMap()->isNodeLocalElement(0), name + ": ESSLA's kernels ran");
}

// Tpetra takes the rows that are not in the range as zero in X.
static void testRowsOutsideTheRange()
{
  const auto matrix = rcp(new Matrix(spread(90, EVEN), 37));
  fill(*matrix, 37, 0);
  matrix->fillComplete(spread(37, EVEN), spread(50, EVEN));
  testCalls(Adapter(matrix), 0, false, "with rows outside the range");
}

static void testMovedValues()
{
  const auto map     = spread(60, EVEN);
  const auto matrix  = rcp(new Matrix(map, 60));
  const auto options = Teuchos::parameterList();
  options->set("Optimize Storage", false);
  fill(*matrix, 60, 0);
  matrix->fillComplete(options);
  const Adapter A(matrix);
  matrix->resumeFill();
  fill(*matrix, 60, 1);
  matrix->fillComplete(options);
  testCalls(A, 1, true, "with values that Tpetra has moved");
}

int main(int argc, char **argv)
try {
  const Tpetra::ScopeGuard scope(&argc, &argv);
  testMaps("square", 150, 150, EVEN, EVEN, EVEN);
  testMaps("rectangular", 90, 37, EVEN, CYCLIC, EVEN);
  testMaps("with an exporter", 61, 61, CYCLIC, EVEN, EVEN);
  testMaps("with idle ranks", 40, 70, FIRST_RANK, EVEN, CYCLIC);
  testMaps("with a replicated domain", 50, 7, EVEN, REPLICATED, EVEN);
  testRowsOutsideTheRange();
  testMovedValues();
  if (Tpetra::getDefaultComm()->getRank() == 0) std::cout << passed << " passed, " << failed << " failed\n";
  return failed > 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
