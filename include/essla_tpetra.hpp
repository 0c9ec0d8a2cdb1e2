// A Tpetra::CrsMatrix as a Tpetra::Operator on ESSLA's kernels. It needs C++14, Trilinos 13.2 or later, and -lessla-core.
#ifndef ESSLA_TPETRA_HPP
#define ESSLA_TPETRA_HPP

#include <Tpetra_CrsMatrix.hpp>
#include <algorithm>
#include <essla.h>
#include <limits>
#include <memory>
#include <stdexcept>
#include <vector>

namespace essla
{

// Matrix is a Tpetra::CrsMatrix of double, float or std::complex<double> in host memory. It keeps its values, which the operator
// borrows. Errors are exceptions. One thread at a time may use an operator.
template <class Matrix = Tpetra::CrsMatrix<>>
class TpetraOperator : public Tpetra::Operator<typename Matrix::scalar_type, typename Matrix::local_ordinal_type,
                                               typename Matrix::global_ordinal_type, typename Matrix::node_type>
{
public:
  using Scalar = typename Matrix::scalar_type;
  using Map    = typename Matrix::map_type;
  using MultiVector =
      Tpetra::MultiVector<Scalar, typename Matrix::local_ordinal_type, typename Matrix::global_ordinal_type, typename Matrix::node_type>;

  explicit TpetraOperator(const Teuchos::RCP<const Matrix> &matrix) : matrix_(matrix)
  {
    EsslaMatrix *made = nullptr;
    if (matrix.is_null()) throw std::invalid_argument("ESSLA: the matrix is null");
    check(essla_matrix_create(ESSLA_DEVICE_CPU, ESSLA_INDEX_INT32, tagOf(Scalar()), &made));
    core_.reset(made);
    // Ranks usually fill the node, so there are only as many threads as Tpetra itself has.
    check(essla_matrix_set_threads(made, typename Matrix::execution_space().concurrency()));
    refresh();
  }

  // Call it after resumeFill() and fillComplete(), or any other change. An unchanged pattern is not analysed again.
  void refresh() { readMatrix(); }

  // Y = alpha op(A) X + beta Y. With beta = 0, Y is overwritten whatever it held.
  void apply(const MultiVector &X, MultiVector &Y, Teuchos::ETransp mode = Teuchos::NO_TRANS, Scalar alpha = Scalar(1),
             Scalar beta = Scalar(0)) const override
  {
    const bool normal = mode == Teuchos::NO_TRANS;
    requireFillComplete();
    if (X.getNumVectors() != Y.getNumVectors() ||
        X.getGlobalLength() != (normal ? getDomainMap() : getRangeMap())->getGlobalNumElements() ||
        Y.getGlobalLength() != (normal ? getRangeMap() : getDomainMap())->getGlobalNumElements())
      throw std::invalid_argument("ESSLA: the sizes of X and Y do not fit the matrix");
    if (alpha == Scalar(0)) return beta == Scalar(0) ? Y.putScalar(beta) : Y.scale(beta);
    followMovedValues();

    const auto graph    = matrix_->getCrsGraph();
    const auto importer = graph->getImporter();
    const auto exporter = graph->getExporter();
    const auto from = normal ? matrix_->getColMap() : matrix_->getRowMap(), to = normal ? matrix_->getRowMap() : matrix_->getColMap();
    const bool gathers   = normal ? !importer.is_null() : !exporter.is_null();
    const bool sums      = normal ? !exporter.is_null() : !importer.is_null();
    const bool reduces   = !Y.isDistributed() && matrix_->getComm()->getSize() > 1;
    const MultiVector *x = &X;
    if (gathers || !X.isConstantStride() || X.aliases(Y)) {
      MultiVector &input = reserve(input_[normal], from, X.getNumVectors());
      if (!gathers) input.assign(X);
      else if (normal) input.doImport(X, *importer, Tpetra::INSERT);
      else input.doImport(X, *exporter, Tpetra::INSERT);
      x = &input;
    }
    if (!sums && !reduces && Y.isConstantStride() && alpha == Scalar(1) && (beta == Scalar(0) || beta == Scalar(1)))
      return multiply(mode, *x, beta == Scalar(0) ? ESSLA_OVERWRITE : ESSLA_ADD, Y);

    MultiVector &product = reserve(product_[normal], to, X.getNumVectors());
    multiply(mode, *x, ESSLA_OVERWRITE, product);
    // Every rank has its own copy of a replicated Y, so only the first keeps the old values.
    if (reduces && matrix_->getComm()->getRank() > 0) beta = Scalar(0);
    if (beta == Scalar(0)) Y.putScalar(beta);
    if (sums) {
      if (beta != Scalar(0) && beta != Scalar(1)) Y.scale(beta);
      if (alpha != Scalar(1)) product.scale(alpha);
      if (normal) Y.doExport(product, *exporter, Tpetra::ADD_ASSIGN);
      else Y.doExport(product, *importer, Tpetra::ADD_ASSIGN);
    } else Y.update(alpha, product, beta);
    if (reduces) Y.reduce();
  }

  bool                    hasTransposeApply() const override { return true; }
  Teuchos::RCP<const Map> getDomainMap() const override { return matrix_->getDomainMap(); }
  Teuchos::RCP<const Map> getRangeMap() const override { return matrix_->getRangeMap(); }

  // For the settings and counts of essla.h.
  EsslaMatrix *core() const { return core_.get(); }

private:
  static_assert(Kokkos::SpaceAccessibility<Kokkos::HostSpace, typename Matrix::device_type::memory_space>::accessible,
                "ESSLA's Tpetra operator needs a matrix in host memory");

  static EsslaScalarType tagOf(double) { return ESSLA_SCALAR_FLOAT64; }
  static EsslaScalarType tagOf(float) { return ESSLA_SCALAR_FLOAT32; }
  static EsslaScalarType tagOf(std::complex<double>) { return ESSLA_SCALAR_COMPLEX128; }

  static void check(EsslaStatus status)
  {
    if (status != ESSLA_OK) throw std::runtime_error(std::string("ESSLA: ") + essla_last_error());
  }

  // It starts as zeros, since an import leaves out the entries that have no source.
  static MultiVector &reserve(std::unique_ptr<MultiVector> &kept, const Teuchos::RCP<const Map> &map, size_t columns)
  {
    if (!kept || kept->getMap() != map || kept->getNumVectors() != columns) kept = std::make_unique<MultiVector>(map, columns);
    return *kept;
  }

  template <class View> static EsslaDense denseOf(const View &view)
  {
    const auto rows = static_cast<int64_t>(view.extent(0));
    return {const_cast<void *>(static_cast<const void *>(view.data())), rows, static_cast<int64_t>(view.extent(1)),
            std::max(static_cast<int64_t>(view.stride(1)), rows), ESSLA_COLUMN_MAJOR};
  }

  void requireFillComplete() const
  {
    if (!matrix_->isFillComplete()) throw std::logic_error("ESSLA: call fillComplete() on the matrix, and then refresh() on its operator");
  }

  void readMatrix() const
  {
    requireFillComplete();
    const auto local = matrix_->getLocalMatrixHost();
    const auto rows  = static_cast<size_t>(local.numRows());
    const auto start = local.graph.row_map.data();
    const auto index = local.graph.entries.data();
    const auto count = rows ? static_cast<size_t>(start[rows]) : 0;
    if (std::max({count, rows, static_cast<size_t>(local.numCols())}) > static_cast<size_t>(std::numeric_limits<int32_t>::max()))
      throw std::length_error("ESSLA counts each rank's share of a matrix in 32 bits; use more ranks");
    values_ = local.values.data();
    for (auto &input : input_) input.reset(); // a new importer may write fewer of its entries
    if (rows + 1 == rowStart_.size() && local.numCols() == columns_ &&
        (rows == 0 || std::equal(start, start + rows + 1, rowStart_.begin())) && std::equal(index, index + count, column_.begin())) {
      check(essla_matrix_set_values(core(), values_));
      return;
    }
    rowStart_.assign(rows + 1, 0);
    if (rows) std::copy_n(start, rows + 1, rowStart_.begin());
    column_.assign(index, index + count);
    columns_ = local.numCols();
    check(essla_matrix_set_csr(core(), local.numRows(), columns_, rowStart_.data(), column_.data(), values_));
  }

  // Tpetra frees the borrowed values in each fillComplete() of a matrix whose storage is not optimized.
  void followMovedValues() const
  {
    const auto local = matrix_->getLocalMatrixHost();
    if (local.values.data() != values_ || local.values.size() != column_.size()) readMatrix();
  }

  void multiply(Teuchos::ETransp mode, const MultiVector &X, EsslaUpdate update, MultiVector &Y) const
  {
    const auto       from = X.getLocalViewHost(Tpetra::Access::ReadOnly);
    const auto       to   = Y.getLocalViewHost(Tpetra::Access::ReadWrite);
    const EsslaDense x = denseOf(from), y = denseOf(to);
    const auto operation = mode == Teuchos::NO_TRANS ? ESSLA_NORMAL : mode == Teuchos::TRANS ? ESSLA_TRANSPOSE : ESSLA_CONJUGATE_TRANSPOSE;
    check(essla_matrix_multiply_dense(core(), operation, &x, update, &y));
  }

  Teuchos::RCP<const Matrix>                            matrix_;
  mutable std::vector<int32_t>                          rowStart_, column_;
  mutable int64_t                                       columns_ = 0;
  mutable const void                                   *values_  = nullptr;
  std::unique_ptr<EsslaMatrix, void (*)(EsslaMatrix *)> core_{nullptr, essla_matrix_destroy};
  mutable std::unique_ptr<MultiVector>                  input_[2], product_[2]; // by whether the product is not transposed
};

} // namespace essla
#endif
