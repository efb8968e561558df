// Holds up to 20 stocks whose 5-day average is above their 20-day one.
//
//     average_cross datadir                   with its dividends, listings and calendar
//     average_cross datadir/baostock/1d/bfq   only the bars in that folder

#include <liushui.h>

#include <exception>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <vector>

namespace {

class AverageCross : public liushui::Strategy {
 public:
  liushui::Indicators indicators() const override {
    return {{"rising", "ts_mean(close, 5) > ts_mean(close, 20)"}};
  }

  void on_bar(liushui::Context& context) override {
    const std::span<const double> rising = context.values("rising");
    std::vector<liushui::TargetWeight> weights;
    for (liushui::Lane lane = 0; lane < rising.size() && weights.size() < 20; ++lane) {
      if (liushui::is_true(rising[lane])) weights.push_back({lane, 0.05});
    }
    context.target(weights);
  }
};

liushui::Dataset open_data(const std::filesystem::path& folder) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".parquet") return liushui::Dataset::from_folder(folder);
  }
  return liushui::Dataset::open(folder);
}

void backtest(const char* folder) {
  AverageCross strategy;
  liushui::RunOptions options;
  options.cash = 1'000'000;
  const auto account = liushui::run_backtest(open_data(folder), strategy, {}, options);

  std::cout << std::fixed << std::setprecision(2);
  for (const auto& [name, value] : account->metrics()) std::cout << name << ": " << value << '\n';
  std::cout << "digest: " << account->journal().digest() << '\n';
  for (const std::string& warning : account->warnings())
    std::cerr << "warning: " << warning << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: average_cross DATADIR_OR_FOLDER_OF_DAILY_PARQUET_FILES\n";
    return 2;
  }
  try {
    backtest(argv[1]);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
