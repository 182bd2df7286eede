// An IMM for linear models whose sensor noises are independent. imm_cpp.toml gives its arguments.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

using Numbers = std::vector<double>;  // matrices are stored row by row, one mode after another
struct Gaussian { Numbers x, P; };

template <class T> std::vector<T> words(const char* text) {
    std::istringstream stream(text);
    return {std::istream_iterator<T>(stream), std::istream_iterator<T>()};
}

Gaussian merge(const Numbers& weights, const std::vector<Gaussian>& parts) {
    const size_t n = parts[0].x.size();
    Gaussian g{Numbers(n), Numbers(n * n)};
    for (size_t k = 0; k < parts.size(); k++)
        for (size_t i = 0; i < n; i++) g.x[i] += weights[k] * parts[k].x[i];
    for (size_t k = 0; k < parts.size(); k++)
        for (size_t i = 0; i < n; i++)
            for (size_t j = 0; j < n; j++)
                g.P[i * n + j] +=
                    weights[k] * (parts[k].P[i * n + j] + (parts[k].x[i] - g.x[i]) * (parts[k].x[j] - g.x[j]));
    return g;
}

Gaussian predict(const Gaussian& g, const double* F, const double* u, const double* Q) {
    const size_t n = g.x.size();
    Gaussian moved{Numbers(u, u + n), Numbers(Q, Q + n * n)};
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < n; k++) {
            moved.x[i] += F[i * n + k] * g.x[k];
            double FP = 0;
            for (size_t l = 0; l < n; l++) FP += F[i * n + l] * g.P[l * n + k];
            for (size_t j = 0; j < n; j++) moved.P[i * n + j] += FP * F[j * n + k];
        }
    return moved;
}

// Takes one measured component, and returns its log-likelihood less a constant.
double update(Gaussian& g, const double* h, double r, double z) {
    const size_t n = g.x.size();
    Numbers Ph(n);
    double S = r, nu = z;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) Ph[i] += g.P[i * n + j] * h[j];
        S += h[i] * Ph[i];
        nu -= h[i] * g.x[i];
    }
    for (size_t i = 0; i < n; i++) {
        g.x[i] += Ph[i] * nu / S;
        for (size_t j = 0; j < n; j++) g.P[i * n + j] -= Ph[i] * Ph[j] / S;
    }
    return -(nu * nu / S + std::log(S)) / 2;
}

int main(int argc, char** argv) {
    if (argc != 14) return std::cerr << "give the arguments that imm_cpp.toml lists\n", 2;
    std::ifstream in(argv[1]);
    std::ofstream out(argv[2]);
    const auto state = words<std::string>(argv[3]), modes = words<std::string>(argv[4]);
    const auto given = [&](int place) { return words<double>(argv[place]); };
    const Gaussian prior{given(5), given(6)};
    const Numbers mu0 = given(7), transition = given(8), F = given(9), u = given(10), Q = given(11);
    const Numbers H = given(12), R = given(13);
    const size_t n = prior.x.size(), r = mu0.size(), m = H.size() / (r * n);
    for (size_t i = 0; i < R.size(); i++)
        if (R[i] != 0 && i / m % m != i % m) return std::cerr << "R must be diagonal\n", 2;

    out.precision(17);
    out << "run,step";
    for (const auto& name : state) out << ',' << name;
    for (size_t i = 0; i < n; i++)
        for (size_t j = i; j < n; j++) out << ",cov_" << state[i] << '_' << state[j];
    for (const auto& name : modes) out << ",p_" << name;

    std::vector<Gaussian> bank;
    Numbers mu;
    std::string line, run, step, cell;
    for (std::getline(in, line); std::getline(in, line);) {  // run,step,time, then the measurement
        std::istringstream row(line + ',');
        std::getline(std::getline(std::getline(row, run, ','), step, ','), cell, ',');
        Numbers z;
        while (std::getline(row, cell, ',')) z.push_back(cell.empty() ? NAN : std::stod(cell));
        if (step == "1") bank.assign(r, prior), mu = mu0;

        std::vector<Gaussian> next;
        Numbers log_weights;
        for (size_t j = 0; j < r; j++) {
            Numbers mixing(r);
            double predicted = 0;
            for (size_t i = 0; i < r; i++) predicted += mixing[i] = mu[i] * transition[i * r + j];
            for (double& weight : mixing) weight = predicted > 0 ? weight / predicted : 1.0 / r;
            next.push_back(predict(merge(mixing, bank), &F[j * n * n], &u[j * n], &Q[j * n * n]));
            log_weights.push_back(std::log(predicted));
            for (size_t c = 0; c < m; c++)
                if (!std::isnan(z[c]))
                    log_weights[j] += update(next[j], &H[(j * m + c) * n], R[(j * m + c) * m + c], z[c]);
        }
        bank = next;
        double total = 0, largest = *std::max_element(log_weights.begin(), log_weights.end());
        for (size_t j = 0; j < r; j++) total += mu[j] = std::exp(log_weights[j] - largest);
        for (double& weight : mu) weight /= total;

        const Gaussian estimate = merge(mu, bank);
        out << '\n' << run << ',' << step;
        for (double value : estimate.x) out << ',' << value;
        for (size_t i = 0; i < n; i++)
            for (size_t j = i; j < n; j++) out << ',' << estimate.P[i * n + j];
        for (double value : mu) out << ',' << value;
    }
    return (out << std::endl) ? 0 : 1;
}
