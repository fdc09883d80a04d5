// Runs every check on the GPU and writes its answers: record DIRECTORY [CASES]
#include <filesystem>
#include <fstream>
#include <iostream>

#include "operands.h"

static void require(cudaError_t status, const char *what) {
    if (status == cudaSuccess) return;
    std::cerr << what << ": " << cudaGetErrorString(status) << '\n';
    std::exit(1);
}

template <typename T> static T *on_device(size_t count) {
    T *memory;
    require(cudaMalloc(&memory, count * sizeof(T)), "allocation");
    return memory;
}

static std::vector<uint64_t> fetch(const uint64_t *results, size_t count, const Check &check) {
    std::vector<uint64_t> copy(count);
    require(cudaGetLastError(), check.name);
    require(cudaMemcpy(copy.data(), results, count * sizeof *results, cudaMemcpyDeviceToHost), check.name);
    return copy;
}

// A section is a heading and rows of hexadecimal words.
static void write_section(std::ostream &file, const std::string &heading, const std::vector<uint64_t> &words, size_t per_row) {
    file << "# " << heading << '\n' << std::hex;
    for (size_t i = 0; i < words.size(); i++) file << words[i] << ((i + 1) % per_row ? ' ' : '\n');
}

int main(int argc, char **argv) {
    const int count = argc > 2 ? std::atoi(argv[2]) : 128;
    if (argc < 2 || argc > 3 || count <= 0 || count > int(max_cases) || count % block_size) {
        std::cerr << "usage: record DIRECTORY [CASES, a multiple of " << block_size << " up to " << max_cases << "]\n";
        return 2;
    }
    const std::filesystem::path directory = argv[1];
    std::filesystem::create_directories(directory);
    std::map<std::string, std::ofstream> files;
    auto file = [&](std::filesystem::path name) -> std::ostream & {
        return files.try_emplace(name.stem(), directory / name.filename().replace_extension("txt")).first->second;
    };

    std::map<std::string, std::vector<Case>> sets;
    for (const Check &check : checks) sets[check.operands];
    for (auto &[name, cases] : sets) {
        Generator generator;
        std::vector<uint64_t> words;
        for (int i = 0; i < count; i++) {
            const Case in = cases.emplace_back(draw(generator, name, i));
            words.insert(words.end(), {in.a, in.b, in.c});
        }
        write_section(file("operands"), name, words, 3);
    }

    Case *operands = on_device<Case>(count);
    uint64_t *results = on_device<uint64_t>(count);
    for (const Check &check : checks) {
        const std::vector<Case> &cases = sets[check.operands];
        const std::string types = std::string(" ") + check.operands + " " + check.result;
        require(cudaMemcpy(operands, cases.data(), count * sizeof(Case), cudaMemcpyHostToDevice), check.name);
        check.kernel<<<count / block_size, block_size>>>(operands, results);
        const std::vector<uint64_t> answers = fetch(results, count, check);
        write_section(file(check.file), check.name + types, answers, 8);
        if (!check.uniform) continue;

        // A twin's answers are written only where they differ, as they may in a NaN's payload.
        for (int i = 0; i < count; i++) check.uniform<<<1, 1>>>(cases[i], results + i);
        const std::vector<uint64_t> twins = fetch(results, count, check);
        if (twins != answers) write_section(file(check.file), check.name + ("_uniform" + types), twins, 8);
    }
    for (auto &[name, stream] : files) {
        if (stream.flush()) continue;
        std::cerr << "cannot write the answers of " << name << '\n';
        return 1;
    }
}
