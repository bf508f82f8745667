using System.Linq;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>Layouts of targets, in metres in the head's local space.</summary>
    public static class Targets
    {
        static readonly float[] CircleDistancesM = { 0.6f, 1, 2 }, CircleRadiiM = { 0.18f, 0.24f, 0.42f };

        /// <summary>The 18 targets that hmd-eyes uses by default: a centre and five around it, at three distances.</summary>
        public static Vector3[] Circles() => Enumerable.Range(0, 18).Select(index =>
        {
            int circle = index % 3, point = index / 3;
            float angle = 72 * (point - 1) * Mathf.Deg2Rad, radius = point == 0 ? 0 : CircleRadiiM[circle];
            return new Vector3(radius * Mathf.Cos(angle), radius * Mathf.Sin(angle), CircleDistancesM[circle]);
        }).ToArray();

        /// <summary>Three rows of three targets at each distance, from the top left.</summary>
        public static Vector3[] Grid(float halfAngleDeg, params float[] distancesM)
        {
            float slope = Mathf.Tan(halfAngleDeg * Mathf.Deg2Rad);
            return distancesM.SelectMany(distance => Enumerable.Range(0, 9).Select(
                index => distance * new Vector3(slope * (index % 3 - 1), slope * (1 - index / 3), 1))).ToArray();
        }
    }
}
